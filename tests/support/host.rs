//! The conditions under which hosts offer Postgres. `EARMARK_TEST_HOST` puts the whole suite under them.

use std::sync::LazyLock;

#[derive(Clone, Copy, Default)]
pub struct Host {
    /// The role owns its database, and has no other power.
    pub owner: bool,
    /// The database's default isolation.
    pub serializable: bool,
    /// Earmark connects through a PgBouncer in transaction mode, with this many server connections.
    pub pgbouncer: Option<u32>,
}

impl Host {
    pub fn of_the_suite() -> Self {
        static HOST: LazyLock<Host> = LazyLock::new(|| {
            let mut host = Host::default();
            for condition in std::env::var("EARMARK_TEST_HOST").unwrap_or_default().split_terminator(',') {
                match condition.trim() {
                    "owner" => host.owner = true,
                    "serializable" => host.serializable = true,
                    "pgbouncer" => host.pgbouncer = Some(20),
                    other => panic!("EARMARK_TEST_HOST takes owner, serializable and pgbouncer, not {other:?}"),
                }
            }
            host
        });
        *HOST
    }
}
