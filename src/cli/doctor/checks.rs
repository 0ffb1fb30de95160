//! The checks that are queries. Each row of one is a status, what was found, and what to do about it.
//! `$1` is the most lag in seconds, `$2` the longest transaction in seconds, and `$3` the pool's size.

pub struct Check {
    pub name: &'static str,
    pub sql: &'static str,
    /// What to say where it gives no row.
    pub all_well: &'static str,
}

macro_rules! checks {
    ($($name:ident: $all_well:literal,)*) => {
        &[$(Check {
            name: stringify!($name),
            sql: include_str!(concat!("checks/", stringify!($name), ".sql")),
            all_well: $all_well,
        }),*]
    };
}

pub const OF_POSTGRES: &[Check] = checks! {
    primary: "this server takes writes",
    durability: "fsync and full_page_writes are on",
    connections: "there is room",
    autovacuum: "it is on",
    transactions: "none has been open for long",
    replication_slots: "none is stalled",
};

/// These read Earmark's own tables, so they need a database that is migrated.
pub const OF_EARMARK: &[Check] = checks! {
    restores: "no shop is stopped by a restore or a failover",
    workers: "background work is running",
    locked_items: "no transaction holds on to an item",
    lag: "expiry, events and lines keep up",
    deliveries: "no webhook or broker is failing or behind",
    audit: "counters, reservations, limits and the ledger agree",
    orders: "no unmatched payment and no shortfall",
};
