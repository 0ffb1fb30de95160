use futures_util::future::join_all;

use crate::support::World;

#[tokio::test]
async fn exactly_the_stock_is_sold() {
    let world = World::new().await;
    world.sale("drop", "A", 4).await;
    let ids: Vec<String> = (0..120).map(|n| format!("o-{n}")).collect();
    let replies = join_all(ids.iter().map(|id| world.reserve(id, id, Some("drop"), "A", 1))).await;
    let winners: Vec<_> = replies.iter().filter(|reply| reply.status == 201).collect();
    assert_eq!(winners.len(), 4, "{replies:?}");
    assert_eq!(replies.iter().filter(|reply| reply.code() == "sold_out").count(), 116);
    world.confirm(winners[0].body["id"].as_str().unwrap(), Some("p")).await.expect(200);
    world.release(winners[1].body["id"].as_str().unwrap()).await.expect(200);
    world.age_holds(1000).await;
    crate::support::eventually("expiry", async || (world.figures("A").await == [4, 0, 3, 0, 1, 0]).then_some(())).await;
    assert_eq!(world.events("reservation.").await.len(), 8);
    world.assert_audit_clean().await;
}
