//! Replaces private functions and plants constraints, to make Earmark slow, fail, or tell what it does.

use crate::support::Session;

/// A private function that returns nothing, so that any body can stand in for it.
#[derive(Clone, Copy)]
pub struct Hook(&'static str);

/// Every public function begins with it.
pub const ACCESS_CHECK: Hook = Hook("check_access(p_shop text, p_needed text)");
/// Every read of the feed that finds events ends in it.
pub const STANDBY_WAIT: Hook = Hook("await_standby(p_shop text)");

/// `body` is PL/pgSQL.
pub async fn replace(sql: &Session, Hook(signature): Hook, body: &str) {
    sql.run(&format!(
        "create or replace function earmark_core.{signature} returns void language plpgsql as $$ begin {body}; end $$"
    ))
    .await;
}

pub async fn slow_down(sql: &Session, hook: Hook, seconds: f64) {
    replace(sql, hook, &format!("perform pg_sleep({seconds})")).await;
}

/// A pause between tries runs this statement instead. By its argument's type, this `pg_sleep` wins over Postgres's.
pub async fn pause_by(sql: &Session, statement: &str) {
    let body = format!("$$ begin execute $pause${statement}$pause$; end $$");
    sql.run(&format!("create function earmark_core.pg_sleep(numeric) returns void language plpgsql as {body}")).await;
}

pub async fn serve_one_waiter_per_step(sql: &Session) {
    sql.run("create or replace function earmark_core.waiters_per_step() returns integer language sql return 1").await;
}

/// A batch of confirms answers with a type that Earmark cannot read.
pub async fn garble_confirms(sql: &Session) {
    sql.run(
        "drop function earmark_core.confirm_batch;
         create function earmark_core.confirm_batch(text, text, text[], text[], boolean[], bigint[], integer,
             jsonb, text[], bigint, bigint, out stuck text[], out outcomes text[])
         language sql as $$ select '{}'::text[], '{?}'::text[] $$",
    )
    .await;
}

/// Whatever changes a reservation lasts until then.
pub async fn stall_reservation_updates(sql: &Session, until: &str) {
    sql.run(&format!(
        "set citus.enable_unsafe_triggers = on;
         create function public.stall() returns trigger language plpgsql as $$ begin
             perform pg_sleep_until('{until}'); return null; end $$"
    ))
    .await;
    // By itself, since Citus passes the whole text on to its workers.
    sql.run("create trigger stall before update on earmark_core.reservations execute function public.stall()").await;
}

/// Each scan of the feed advances the sequence `public.scans`, whichever connection makes it.
pub async fn count_feed_scans(sql: &Session) {
    sql.run(
        r#"create sequence public.scans;
           alter function earmark_core.scan_events rename to uncounted_scan;
           create function earmark_core.scan_events(text, bigint, bigint, bigint, text[], text)
           returns table ("position" bigint, type text, subject text, event text) language sql as $$
               select nextval('public.scans'); select * from earmark_core.uncounted_scan($1, $2, $3, $4, $5, $6) $$"#,
    )
    .await;
}

/// Each look-up of signing secrets leaves the time of its statement in `public.looks (at)`.
pub async fn log_secret_lookups(sql: &Session) {
    sql.run(
        "create table public.looks (at timestamptz);
         create function public.look() returns boolean language sql
         as 'insert into public.looks values (statement_timestamp()) returning true';
         alter table earmark_core.signing_secrets rename to stored;
         create view earmark_core.signing_secrets as select * from earmark_core.stored where (select public.look())",
    )
    .await;
}

/// Meanwhile, a look-up of an API key is an error.
pub async fn without_api_keys<T>(sql: &Session, meanwhile: impl Future<Output = T>) -> T {
    sql.run("alter table earmark_core.api_keys rename to hidden").await;
    let result = meanwhile.await;
    sql.run("alter table earmark_core.hidden rename to api_keys").await;
    result
}

/// From here on, whatever stores an event at another level fails.
pub async fn demand_read_committed(sql: &Session) {
    let check = "check (current_setting('transaction_isolation') = 'read committed') not valid";
    for table in ["outbox", "events"] {
        sql.run(&format!("alter table earmark_core.{table} add constraint read_committed {check}")).await;
    }
}

/// Storing this reservation breaks a constraint named `planted`.
pub async fn forbid_reservation(sql: &Session, id: &str) {
    sql.run(&format!("alter table earmark_core.reservations add constraint planted check (id <> '{id}')")).await;
}

/// Any other number of held units breaks a constraint named `planted`.
pub async fn pin_held_units(sql: &Session, units: i64) {
    sql.run(&format!("alter table earmark_core.stock add constraint planted check (held = {units})")).await;
}

pub async fn unpin_held_units(sql: &Session) {
    sql.run("alter table earmark_core.stock drop constraint planted").await;
}

/// A buyer's second reservation breaks a unique index named `planted`.
pub async fn forbid_second_reservations(sql: &Session) {
    sql.run("create unique index planted on earmark_core.reservations (shop, buyer)").await;
}

/// Fixes the order of a draw.
pub fn set_seed(shop: &str, sale: &str, seed: &str) -> String {
    format!("update earmark_core.sales set seed = '{seed}' where shop = '{shop}' and sale = '{sale}'")
}

/// Makes any read of one sale's public page fail.
pub async fn break_reads_of_sales(sql: &Session) {
    sql.run("drop function earmark.get_public_sale").await;
}
