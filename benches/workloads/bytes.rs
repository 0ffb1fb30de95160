//! What a hold takes on disk.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::CONNECTIONS;
use crate::load::traffic::{Call, Goods, HOT, Hold, each};
use crate::report::{Figure, Section, Table, grouped};
use crate::sample::Spread;
use crate::stage::{PLENTY, Shop, Stage, UNTIL_DONE};

const SIZES: &str = "
    select c.relname::text, (pg_table_size(c.oid) - t.toast)::float8, pg_indexes_size(c.oid)::float8, t.toast::float8
    from pg_class c, coalesce(pg_total_relation_size(nullif(c.reltoastrelid, 0)), 0) t (toast)
    where c.relkind = 'r' and c.relnamespace::regnamespace::text like 'earmark%'";

/// The bytes of each table's rows, indexes and TOAST.
type Sizes = BTreeMap<String, [f64; 3]>;

pub async fn run(stage: &Stage) -> Result<Section> {
    let count: u64 = stage.options.size(100_000, 3000);
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    shop.finish_backlog().await?;
    let before = sizes(&shop).await?;
    let holds = each(shop.orders.take(count), |order| Call::Hold(Hold::new(order, Goods::Offer(HOT))));
    shop.run(CONNECTIONS, holds, UNTIL_DONE).await?.all_granted()?;
    let sequenced = growth(&before, sizes(&shop).await?, count);
    shop.sql()?.batch_execute("vacuum").await?;
    let vacuumed = growth(&before, sizes(&shop).await?, count);
    let stored = shop.orders_stored(HOT).await?;
    ensure!(stored == count as i64, "{stored} of {count} holds are stored");
    shop.close().await?;

    let mut table = Table::new(&["table", "rows", "indexes", "TOAST", "in all", "after VACUUM"]);
    for (name, parts) in sequenced.iter().filter(|(_, parts)| total(parts) >= 0.5) {
        let bytes = parts.iter().copied().chain([total(parts), total(&vacuumed[name])]);
        table.push([format!("`{name}`")].into_iter().chain(bytes.map(grouped)));
    }
    let figure = |name, sizes: &Sizes| Figure::new(name, "", Some(Spread::of([sizes.values().map(total).sum()])));
    Ok(Section {
        title: "Bytes stored for a hold".into(),
        method: format!(
            "How much Earmark's tables have grown, for each of {} holds from {CONNECTIONS} connections, once the \
             events are numbered. An order id and a buyer have 18 characters each. A plain VACUUM then gives back \
             the pages of rows that were only passing through.",
            grouped(count as f64)
        ),
        table,
        figures: vec![figure("bytes stored for a hold", &sequenced), figure("bytes after VACUUM", &vacuumed)],
        ..Section::default()
    })
}

async fn sizes(shop: &Shop<'_>) -> Result<Sizes> {
    let rows = shop.sql()?.query(SIZES, &[]).await?;
    Ok(rows.iter().map(|row| (row.get(0), [row.get(1), row.get(2), row.get(3)])).collect())
}

/// For each hold.
fn growth(before: &Sizes, mut after: Sizes, holds: u64) -> Sizes {
    for (name, parts) in &mut after {
        let old = before.get(name).copied().unwrap_or_default();
        *parts = std::array::from_fn(|part| (parts[part] - old[part]).max(0.0) / holds as f64);
    }
    after
}

fn total(parts: &[f64; 3]) -> f64 {
    parts.iter().sum()
}
