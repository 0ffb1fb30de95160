//! Statements that leave the tables as no call would, for the audit, the repair and the doctor to find.

pub const NO_STOCK: &str = "delete from earmark_core.stock";
pub const NO_SALE_ITEMS: &str = "delete from earmark_core.sale_items";
pub const NO_DEADLINES: &str = "delete from earmark_core.deadlines";
pub const NO_QUEUES: &str = "delete from earmark_core.queues; delete from earmark_core.queue_entries";
pub const NO_EVENTS: &str = "delete from earmark_core.events";
pub const NO_HOLD_EVENTS: &str = "delete from earmark_core.events where type = 'reservation.held'";
pub const NO_QUOTAS: &str = "delete from earmark_core.quotas";
pub const QUOTAS_WITHOUT_UNITS: &str = "update earmark_core.quotas set units = 0";
pub const QUOTAS_WITHOUT_HOLDS: &str = "update earmark_core.quotas set holds = 0";
pub const QUOTAS_OF_OTHER_ITEMS: &str = "update earmark_core.quotas set skus = '{HAT}' where kind = 'buyer'";
pub const QUOTAS_CAPPED_AT_ONE: &str = "update earmark_core.quotas set cap = 1";
/// The sales still count the units that the stock no longer sets aside.
pub const NOTHING_SET_ASIDE: &str = "update earmark_core.stock set available = in_sales, in_sales = 0";
/// The ledger refuses each of these.
pub const LEDGER_REWRITES: [&str; 3] =
    ["update earmark_core.ledger set quantity = 1", "delete from earmark_core.ledger", "truncate earmark_core.ledger"];
/// As after a failover that lost every write of the API.
pub const NO_RECEIPTS: &str = "delete from earmark_core.receipts";
pub const SAVE_RECEIPTS: &str = "create temp table before as select * from earmark_core.receipts";
/// As after a failover that lost the API's writes since `SAVE_RECEIPTS`.
pub const RESTORE_RECEIPTS: &str =
    "delete from earmark_core.receipts; insert into earmark_core.receipts select * from before; drop table before";
pub const OLDER_SQL: &str = "update earmark_core.installation set sql_checksum = 'older'";
pub const SQL_OF_VERSION_999: &str = "update earmark_core.installation set sql_revision = 999000000";
/// The table for which `NO_AUTOVACUUM` turns it off.
pub const UNVACUUMED_TABLE: &str = "earmark_core.stock";
pub const NO_AUTOVACUUM: &str = "alter table earmark_core.stock set (autovacuum_enabled = off)";

/// Units that the ledger knows nothing of, wherever an item whose SKU is like `pattern` has stock.
pub fn phantom_units(pattern: &str, units: i64) -> String {
    format!(
        "update earmark_core.stock set on_hand = on_hand + {units}, available = available + {units}
         where sku like '{pattern}'"
    )
}

pub fn phantom_units_at(location: &str, sku: &str, units: i64) -> String {
    format!("{} and location = '{location}'", phantom_units(sku, units))
}

/// Moves a unit between two figures of every stock row. The figures are named as in `earmark.stock`.
pub fn misplaced_unit(from: &str, to: &str) -> String {
    format!("update earmark_core.stock set {from} = {from} - 1, {to} = {to} + 1")
}

/// Counts available units of each sale as sold.
pub fn unpaid_sales(units: i64) -> String {
    format!("update earmark_core.sale_items set available = available - {units}, sold = sold + {units}")
}

/// Adds sold units to each sale, which it never had.
pub fn phantom_sales(units: i64) -> String {
    format!("update earmark_core.sale_items set sold = sold + {units}, quantity = quantity + {units}")
}

/// An entry for `A` at `main` that the stock does not follow.
pub fn stray_ledger_entry(units: i64, from: &str, to: &str) -> String {
    format!(
        "insert into earmark_core.ledger (shop, sku, at, quantity, source, target, location, kind, actor)
         values ('default', 'A', now(), {units}, '{from}', '{to}', 'main', 'adjust', 'someone')"
    )
}

pub fn lost_reservation(id: &str) -> String {
    format!("delete from earmark_core.reservations where id = '{id}'")
}

pub fn wrong_state(id: &str, state: &str) -> String {
    format!("update earmark_core.reservations set state = '{state}' where id = '{id}'")
}

pub fn wrong_quantity(id: &str, units: i64) -> String {
    // Citus updates only whole columns.
    format!(
        "do $$ declare v earmark_core.reservation_line[]; begin
         select lines into v from earmark_core.reservations where id = '{id}'; v[1].quantity := {units};
         update earmark_core.reservations set lines = v where id = '{id}'; end $$"
    )
}

/// Charges a unit to a buyer who has no reservation, in each sale whose shop and name are like these.
pub fn stray_quota(shop: &str, sale: &str, buyer: &str) -> String {
    format!(
        "insert into earmark_core.quotas select shop, sale, 'buyer', '{buyer}', 1, 1, 1, '{{}}', '{{}}'
         from earmark_core.sales where shop like '{shop}' and sale like '{sale}'"
    )
}

/// The counters of one kind, as a condition on `quotas`.
#[derive(Clone, Copy)]
pub struct Counters(&'static str);

pub const NAMED_LIMITS_OF_BUYERS: Counters = Counters("kind = 'limit buyer'");
pub const NAMED_LIMITS_OF_IDENTITIES: Counters = Counters("kind = 'limit identity'");
pub const CODE_USES: Counters = Counters("kind = 'code'");
pub const BUYERS_IN_THE_SALE_NEXT: Counters = Counters("kind = 'buyer' and scope = 'next'");
pub const IDENTITIES_IN_THE_SALE_NEXT: Counters = Counters("kind = 'identity' and scope = 'next'");

/// The counters too low, too high, and gone.
pub fn miscounts(Counters(which): Counters) -> [String; 3] {
    let set = |units| format!("update earmark_core.quotas set units = {units} where {which}");
    [set("0"), set("units + 5, cap = null"), format!("delete from earmark_core.quotas where {which}")]
}

/// As after a restore from an older backup.
pub fn feed_cut_back_to(position: impl std::fmt::Display) -> String {
    format!(
        "delete from earmark_core.events where last_position > {position};
         update earmark_core.feeds set last_position = {position}"
    )
}

/// Of the webhooks whose URL is like `pattern`.
pub fn failing_webhooks(pattern: &str, failures: u32, error: &str) -> String {
    format!(
        "update earmark_core.endpoints set failures = {failures}, last_error = '{error}' where url like '{pattern}'"
    )
}

/// As if every broker's breaker had opened.
pub fn failing_brokers(error: &str) -> String {
    format!("update earmark_core.endpoints set failures = 5, last_error = '{error}' where kind = 'broker'")
}

/// As if the webhooks whose URL is like `pattern` had answered 410.
pub fn gone_webhooks(pattern: &str) -> String {
    format!("update earmark_core.endpoints set disabled_reason = 'gone' where url like '{pattern}'")
}

/// One for each endpoint whose id is like `pattern`.
pub fn dead_delivery(pattern: &str, subject: &str, event: &str) -> String {
    format!(
        "insert into earmark_core.dead_letters (shop, endpoint, position, subject, event, attempts, died_at)
         select shop, id, 1, '{subject}', '{event}', 9, created_at from earmark_core.endpoints
         where id like '{pattern}'"
    )
}
