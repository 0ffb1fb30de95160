//! Takes an upgrade's locks, so that no request queues behind a long transaction or meets a deadlock.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Transaction};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const WORTH_A_WARNING: Duration = Duration::from_secs(1);

/// What is locked: the views, and with $1 the tables. They come in the order in which callers reach
/// them, since each call starts at a public view or at `shops`. A name that ends in a number is a shard's.
const RELATIONS: &str = "
    select c.oid, format('%I.%I', n.nspname, c.relname) as name, c.relkind = 'v' as is_view
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where n.nspname in ('earmark', 'earmark_core') and (c.relkind = 'v' or ($1 and c.relkind = 'r' and n.nspname = 'earmark_core'))
      and c.relname !~ '_[0-9]+$' and c.relname <> 'migrations' and pg_has_role(c.relowner, 'usage')
    order by n.nspname = 'earmark' desc, c.relname = 'shops' desc, is_view desc, c.oid desc";

/// A limit on the whole statement would never be met on a slow machine, even with nobody in the way.
const WAIT_FOR_WHAT_IS_LEFT: &str = "perform set_config('lock_timeout',
    greatest(20, 500 - 1000 * extract(epoch from clock_timestamp() - statement_timestamp()))::integer::text, true);";

/// Waits until the transactions that now use the relations have ended. It asks for no lock, so nothing
/// queues behind it. Autovacuum is left out, since it gives way when asked.
pub async fn outwait_holders(client: &Client, with_tables: bool, deadline: Instant) -> Result<()> {
    let query = format!(
        "select distinct l.virtualtransaction, coalesce('pid ' || l.pid, 'a prepared transaction')
         from pg_locks l
         where l.database = (select d.oid from pg_database d where d.datname = current_database())
           and l.relation in (select r.oid from ({RELATIONS}) r) and l.mode <> 'ShareUpdateExclusiveLock'
           and ($2 is null or l.virtualtransaction = any ($2))"
    );
    let (started, mut has_warned) = (Instant::now(), false);
    let mut awaited: Option<Vec<String>> = None;
    loop {
        let rows = client.query_typed(&query, &[(&with_tables, Type::BOOL), (&awaited, Type::TEXT_ARRAY)]).await?;
        if rows.is_empty() {
            return Ok(());
        }
        let holders = rows.iter().map(|row| row.get(1)).collect::<Vec<&str>>().join(", ");
        ensure!(
            Instant::now() < deadline,
            "cannot migrate the database while these transactions stay open: {holders}. Nothing has changed"
        );
        if !has_warned && started.elapsed() > WORTH_A_WARNING {
            tracing::warn!("the upgrade is waiting for open transactions to end: {holders}");
            has_warned = true;
        }
        awaited = Some(rows.iter().map(|row| row.get(0)).collect());
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Gets every lock, or fails once it has waited half a second in all. Postgres looks for a deadlock only
/// when a caller has waited a second, and by then the upgrade has given way or waits for nobody.
pub async fn begin(transaction: &Transaction<'_>, with_tables: bool) -> Result<()> {
    let (mut tables, mut locks) = (Vec::new(), String::new());
    for row in transaction.query_typed(RELATIONS, &[(&with_tables, Type::BOOL)]).await? {
        let name: String = row.get("name");
        locks += WAIT_FOR_WHAT_IS_LEFT;
        if row.get("is_view") {
            // It changes nothing. LOCK would take the view's tables too.
            locks += &format!("alter view {name} reset (check_option);");
        } else {
            locks += &format!("lock table {name};");
            tables.push(name);
        }
    }
    if !tables.is_empty() {
        // This mode holds up no request, so it can wait the second after which autovacuum gives way.
        transaction.batch_execute("set local lock_timeout = '2s'").await?;
        transaction.batch_execute(&format!("lock table {} in share update exclusive mode", tables.join(", "))).await?;
    }
    if !locks.is_empty() {
        // Citus passes only this form on to its nodes.
        let bound = "set local lock_timeout = '500ms'";
        for statement in [bound, &format!("do $locks$ begin {locks} end $locks$"), bound] {
            transaction.batch_execute(statement).await?;
        }
    }
    Ok(())
}

/// Whether a try failed only for want of a lock.
pub fn was_held_up(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref::<tokio_postgres::Error>().and_then(tokio_postgres::Error::code);
    let codes = [SqlState::LOCK_NOT_AVAILABLE, SqlState::T_R_DEADLOCK_DETECTED];
    code.is_some_and(|code| codes.contains(code))
}
