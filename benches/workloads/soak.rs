//! Ten minutes of a hot item's whole life, to show whether rate and bloat stay level.

use anyhow::Result;

use super::CONNECTIONS;
use crate::load::traffic::{Call, Goods, HOT, Orders, Traffic};
use crate::report::{Figure, Section, Table, grouped, millis};
use crate::sample::{Sample, Spread};
use crate::stage::{PLENTY, Shop, Stage};

const ABANDONED_SECONDS: u32 = 2;

const SIZES: &str = "
    select sum(pg_table_size(relid))::float8, sum(pg_indexes_size(relid))::float8
    from pg_stat_user_tables where schemaname = 'earmark_core'";

/// The small hot tables are those whose rows have been replaced many times over.
const CHURN: &str = "
    select coalesce(string_agg(
        format('%s %s (%s)', relname, n_dead_tup, pg_size_pretty(pg_total_relation_size(relid))),
        ', ' order by relname), '')
    from pg_stat_user_tables
    where schemaname = 'earmark_core' and n_tup_upd + n_tup_del > 10 * greatest(n_live_tup, 1)";

pub async fn run(stage: &Stage) -> Result<Section> {
    let (steps, step) = (stage.options.size(10, 3), stage.options.duration(60));
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    let mut table = Table::new(&[
        "after",
        "calls a second",
        "p99",
        "reservations",
        "table bytes each",
        "index bytes each",
        "overdue holds",
        "dead tuples (and size) of the small hot tables",
    ]);
    let (mut reservations, mut rates) = (0.0, Vec::new());
    for number in 1..=steps {
        let tally = shop.run(CONNECTIONS, lives(&shop.orders), step).await?;
        let tally = tally.all_granted()?;
        let sample = Sample::of(&tally);
        reservations += tally.held.len() as f64;
        rates.push(sample.per_second);
        let sizes = shop.sql()?.query_one(SIZES, &[]).await?;
        let row = [
            format!("{:?}", step * number),
            grouped(sample.per_second),
            millis(sample.p99_ms),
            grouped(reservations),
            grouped(sizes.get::<_, f64>(0) / reservations),
            grouped(sizes.get::<_, f64>(1) / reservations),
            grouped(shop.health("overdue_holds").await? as f64),
            shop.sql()?.query_one(CHURN, &[]).await?.get(0),
        ];
        eprintln!("  {}", row.join(" | "));
        table.push(row);
    }
    shop.close_without_audit().await?;
    let drift = Spread::of([rates[rates.len() - 1] / rates[0]]);
    Ok(Section {
        title: "A soak".into(),
        method: format!(
            "{CONNECTIONS} connections on one hot item. Of every ten holds, six are confirmed, two \
             are released, and two expire after {ABANDONED_SECONDS} seconds. The bytes are those \
             of all of Earmark's tables, ledger and events included."
        ),
        table,
        figures: vec![Figure::ratio("last rate ÷ first rate", Some(drift))],
        ..Section::default()
    })
}

fn lives(orders: &Orders) -> Traffic {
    let orders = orders.clone();
    Box::new(move |granted| match granted {
        Some(Call::Hold(hold)) if hold.order % 10 < 6 => Some(Call::Confirm(hold.order)),
        Some(Call::Hold(hold)) if hold.order % 10 < 8 => Some(Call::Release(hold.order)),
        _ => {
            let mut hold = orders.hold(Goods::Offer(HOT));
            hold.seconds = (hold.order % 10 >= 8).then_some(ABANDONED_SECONDS);
            Some(Call::Hold(hold))
        }
    })
}
