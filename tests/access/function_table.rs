//! A valid call of every function, every view, and who may use them.

const READ: &str = "read checkout stock admin";
const CHECKOUT: &str = "checkout admin";
const STOCK: &str = "stock admin";
const ORDERS: &str = "checkout stock admin";
const ADMIN: &str = "admin";

/// Those that take a shop. Each lacks it, and its closing bracket.
pub const IN_A_SHOP: &[(&str, &str)] = &[
    (READ, "get_item('A',"),
    (READ, "item_at('A', now(),"),
    (READ, "find_items("),
    (READ, "search_items('name',"),
    (READ, "find_shortfalls("),
    (READ, "explain('A',"),
    (READ, "at_risk('A',"),
    (STOCK, "put_item('B', 'renamed',"),
    (STOCK, "put_location('east', 200,"),
    (STOCK, "adjust('k1', 'A', 1,"),
    (STOCK, r#"adjust_many('k2', '[{"sku": "A", "delta": 1}]',"#),
    (STOCK, "transfer('k3', 'A', 1, 'main', 'east',"),
    (STOCK, "count('k4', 'B', 5,"),
    (STOCK, "import_counts('{B}', '{7}',"),
    (READ, "get_sale('drop',"),
    (READ, "find_sales("),
    (READ, "sale_history('drop',"),
    (READ, "sale_outcomes('drop',"),
    (READ, "draw_entries('drawn',"),
    (ADMIN, "put_sale('to-steer', hold_seconds => 60,"),
    (ADMIN, "pause_sale('to-steer',"),
    (ADMIN, "resume_sale('to-steer',"),
    (ADMIN, "end_sale('to-end',"),
    (ADMIN, "resume_after_restore("),
    (ADMIN, "block_buyer('bo',"),
    (ADMIN, "unblock_buyer('blocked',"),
    (READ, "get_reservation('held',"),
    (READ, "find_reservations("),
    (CHECKOUT, "reserve('new', 'ann', 'A',"),
    (CHECKOUT, r#"reserve_many('[{"id": "newer", "buyer": "ann", "lines": [{"sku": "A"}]}]',"#),
    (CHECKOUT, "confirm('to-confirm',"),
    (CHECKOUT, "release('to-release',"),
    (CHECKOUT, "extend('held', now() + '1 day',"),
    (CHECKOUT, r#"amend('held', '[{"sku": "A", "quantity": 2}]',"#),
    (ORDERS, r#"fulfill('k5', 'paid', '[{"sku": "A"}]',"#),
    (ORDERS, r#"refund('k6', 'paid', '[{"sku": "A"}]',"#),
    (ORDERS, r#"take_return('k7', 'paid', '[{"sku": "A"}]',"#),
    (ADMIN, "release_all('drop',"),
    (READ, "find_unmatched_payments("),
    (ADMIN, "settle_payment('unmatched',"),
    (READ, "read_events("),
    (READ, "get_consumer('erp',"),
    (READ, "read_consumer('erp',"),
    (ORDERS, "acknowledge('erp', 1,"),
    (ADMIN, "create_consumer('new',"),
    (ADMIN, "rewind_consumer('erp',"),
    (ADMIN, "delete_consumer('to-delete',"),
    (READ, "get_retention("),
    (ADMIN, "set_retention(7,"),
    (ADMIN, "get_webhook('$WEBHOOK',"),
    (ADMIN, "find_attempts('$WEBHOOK',"),
    (ADMIN, "find_dead_deliveries('$WEBHOOK',"),
    (ADMIN, "create_webhook('$URL',"),
    (ADMIN, "update_webhook('$WEBHOOK', concurrency => 2,"),
    (ADMIN, "test_webhook('$WEBHOOK',"),
    (ADMIN, "resend_webhook('$WEBHOOK',"),
    (ADMIN, "drop_dead_deliveries('$WEBHOOK', '{1}',"),
    (ADMIN, "rotate_webhook_secret('k8', '$WEBHOOK',"),
    (ADMIN, "delete_webhook('$SPARE',"),
    (ADMIN, "forget_broker('broker',"),
    (ADMIN, "create_key('admin',"),
    (ADMIN, "revoke_key('$KEY',"),
    (ADMIN, "create_signing_secret("),
    (ADMIN, "revoke_signing_secret('$KID',"),
    (READ, "get_health("),
    (READ, "audit("),
    (ADMIN, "repair(false,"),
];

/// Only for an admin of every shop, who gets one of these outcomes.
pub const OF_THE_INSTALLATION: &[(&str, &str)] = &[
    ("create_shop('new')", "ok"),
    ("grant_access('$ROLE', 'admin', 'default')", "ok"),
    ("revoke_access('$ROLE')", "ok"),
    ("declare_restore()", "ok"),
    ("stop_capture()", "replayed"),
    // The server may lack logical replication.
    ("start_capture()", "ok wrong_state"),
];

/// They run with the caller's own rights, and do their work in the shops that the caller administers.
pub const AS_THE_CALLER: [&str; 2] = ["maintain", "schedule_maintenance"];

pub const VIEWS: &[(&str, &str)] = &[
    (READ, "api_keys"),
    (READ, "blocked_buyers"),
    (READ, "consumers"),
    (READ, "events"),
    (READ, "grants"),
    (READ, "health"),
    (READ, "ledger"),
    (READ, "locations"),
    (READ, "queues"),
    (READ, "reservations"),
    (READ, "sale_items"),
    (READ, "sales"),
    (READ, "shops"),
    (READ, "stock"),
    (READ, "unmatched_payments"),
    (ADMIN, "dead_deliveries"),
    (ADMIN, "delivery_attempts"),
    (ADMIN, "endpoints"),
    (ADMIN, "signing_secrets"),
];
