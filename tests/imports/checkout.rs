//! Checkout goes on beside a long import.

use super::prepare;
use crate::support::internals::locks;
use crate::support::{Session, World, eventually};

/// Items that sort after `A` and `B`, and are too many for one step of an import.
async fn stock_quiet_items(world: &World) {
    let rows = "select array_agg('item-' || n), array_agg(1::bigint) from generate_series(100, 999) n";
    world.sql.run(&format!("select earmark.import_counts(skus, units) from ({rows}) r (skus, units)")).await;
}

async fn count_all_as_50(session: &Session) {
    let import = "select (earmark.import_counts(array_agg(sku), array_agg(50::bigint))).outcome from earmark.stock";
    assert_eq!(session.value(import).await, "ok");
}

#[tokio::test]
async fn a_sale_and_a_payment_do_not_wait_for_the_other_rows() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    world.stock("B", 5).await;
    world.reserve("ordinary", "bo", None, "B", 1).await.expect(201);
    stock_quiet_items(&world).await;

    let (importer, watcher) = (world.database.session().await, world.database.session().await);
    world.sql.run("begin; select earmark.put_item('item-999')").await;
    let meanwhile = async {
        eventually("the import is at its last row", async || watcher.sees_a_lock_wait().await.then_some(())).await;
        world.reserve("o", "ann", Some("drop"), "A", 1).await.expect(201);
        for id in ["o", "ordinary"] {
            world.confirm(id, Some(id)).await.expect(200);
        }
        world.sql.run("commit").await;
    };
    tokio::join!(count_all_as_50(&importer), meanwhile);
    assert_eq!([world.figures("A").await, world.figures("B").await], [[50, 45, 4, 0, 1, 0], [50, 49, 0, 0, 1, 0]]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn it_gives_way_to_a_transaction_that_has_the_sales_item() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    stock_quiet_items(&world).await;

    let (importer, watcher) = (world.database.session().await, world.database.session().await);
    world.sql.run("begin; select earmark.adjust('first', 'A', 1)").await;
    let meanwhile = async {
        let free = locks::item_if_free("item-999");
        let has_let_go = async || watcher.sees_a_lock_wait().await && watcher.rows(&free).await.len() == 1;
        eventually("the import waits with nothing locked", async || has_let_go().await.then_some(())).await;
        prepare(&world, &["adjust('second', 'item-999', 1)"]).await;
        world.sql.run("commit").await;
    };
    tokio::join!(count_all_as_50(&importer), meanwhile);
    assert_eq!(world.sql.value("select array_agg(distinct on_hand)::text from earmark.stock").await, "{50}");
    world.assert_audit_clean().await;
}
