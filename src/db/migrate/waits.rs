//! Bounds an installer's waits for locks, and says who was in the way.

use anyhow::{Error, Result};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Transaction};

const LOCK_TIMEOUT_SECONDS: i32 = 10;

/// Transactions older than the wait: those that use Earmark, or else all, since one may have changed the catalog.
const HOLDERS: &str = "
    select coalesce('pid ' || l.pid, 'a prepared transaction')
    from pg_locks l left join pg_stat_activity a on a.pid = l.pid left join pg_class c on c.oid = l.relation
    where l.granted and l.pid is distinct from pg_backend_pid()
      and coalesce(a.datid, l.database) = (select d.oid from pg_database d where d.datname = current_database())
      and coalesce(a.xact_start < now() - $1 * interval '1 second', true)
    group by 1
    order by bool_or(c.relnamespace in (to_regnamespace('earmark'), to_regnamespace('earmark_core'))) is true desc
    fetch first row with ties";

pub async fn bound(transaction: &Transaction<'_>) -> Result<()> {
    Ok(transaction.batch_execute(&format!("set local lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'")).await?)
}

pub fn is_deadlock(error: &Error) -> bool {
    code(error) == Some(&SqlState::T_R_DEADLOCK_DETECTED)
}

/// Adds the holders to the error of a wait that ran out.
pub async fn explain(client: &Client, error: Error) -> Error {
    if code(&error) != Some(&SqlState::LOCK_NOT_AVAILABLE) {
        return error;
    }
    let rows = client.query_typed(HOLDERS, &[(&LOCK_TIMEOUT_SECONDS, Type::INT4)]).await.unwrap_or_default();
    if rows.is_empty() {
        return error;
    }
    let holders = rows.iter().map(|row| row.get(0)).collect::<Vec<&str>>().join(", ");
    error.context(format!("waited {LOCK_TIMEOUT_SECONDS} s for these open transactions to end: {holders}"))
}

fn code(error: &Error) -> Option<&SqlState> {
    error.downcast_ref::<tokio_postgres::Error>()?.code()
}
