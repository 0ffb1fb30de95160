//! Payments that come twice, late or for nothing.

use futures_util::future::join_all;
use serde_json::json;

use super::steps::*;
use crate::support::World;

#[tokio::test]
async fn a_payment_notified_twice_at_once_counts_once() {
    let world = World::without_workers().await;
    let (_process, other) = second_process(&world).await;
    world.stock("A", 4).await;

    for (id, payments, expected) in
        [("o-1", ["p", "p"], "1 ok, 1 replayed"), ("o-2", ["q", "r"], "1 duplicate_payment, 1 ok")]
    {
        world.reserve(id, "u", None, "A", 2).await.expect(201);
        let path = format!("/v1/reservations/{id}/confirm");
        let both = [0, 1].map(|n| insist([&world.api, &other][n], &path, json!({"payment": payments[n]})));
        let replies = Gate::on_items(&world).await.race(2, "commit", join_all(both)).await;
        assert_eq!(tally(replies.iter().map(outcome)), expected);
        assert!(replies.iter().all(|reply| reply.status == 409 || (reply.status == 200 && reply.body["version"] == 2)));
    }
    assert_eq!(world.figures("A").await, [4, 0, 0, 0, 4, 0]);
    assert_eq!(story(&world, "reservation.confirmed").await, [" o-1", " o-2"]);
    assert_eq!(story(&world, "payment.").await, ["unmatched o-2"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn of_a_confirm_and_a_release_at_once_the_first_stands() {
    let world = World::without_workers().await;
    world.stock("A", 2).await;
    for (id, first, second, body) in
        [("o-1", "confirm", "release", json!({})), ("o-2", "release", "confirm", json!({"payment": "p"}))]
    {
        world.reserve(id, "u", None, "A", 1).await.expect(201);
        let gate = Gate::after(&world, &format!("select earmark.{first}('{id}')")).await;
        let path = format!("/v1/reservations/{id}/{second}");
        gate.race(1, "commit", insist(&world.api, &path, body)).await.refused(409, "wrong_state");
    }
    assert_eq!(world.release("o-2").await.expect(200)["version"], 2);
    world.confirm("nope", Some("q")).await.refused(404, "not_found");
    assert_eq!(world.figures("A").await, [2, 1, 0, 0, 1, 0]);
    assert_eq!(story(&world, "payment.").await, ["unmatched o-2"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_payment_for_a_unit_that_has_gone_is_unmatched_for_ever() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    world.reserve("x", "x", Some("drop"), "A", 1).await.expect(201);
    world.age_holds(1000).await;
    world.reserve("y", "y", Some("drop"), "A", 1).await.expect(201);

    world.confirm("x", Some("p")).await.refused(409, "expired");
    assert_eq!([world.state("x").await, world.state("y").await], ["expired", "held"]);
    world.release("y").await.expect(200);
    world.confirm("x", Some("p")).await.refused(409, "expired");
    assert_eq!(world.sql.call("confirm('x', 'p')").await["outcome"], "expired");
    let unmatched = world.sql.rows("select payment, reservation, code from earmark.unmatched_payments").await;
    assert_eq!(unmatched, [json!({"payment": "p", "reservation": "x", "code": "expired"})]);
    assert_eq!(story(&world, "payment.").await, ["unmatched x"]);

    assert_eq!(world.confirm("x", Some("q")).await.expect(200)["payment"], "q");
    world.confirm("x", Some("p")).await.refused(409, "expired");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_late_payment_takes_the_units_afresh_where_it_may() {
    let world = World::without_workers().await;
    for name in ["free", "strict", "limit", "paused", "ended", "timed-out"] {
        world.sale(name, name, 2).await;
        world.reserve(name, "u", Some(name), name, 1).await.expect(201);
    }
    world.age_holds(1000).await;
    world.reserve("again", "u", Some("limit"), "limit", 1).await.expect(201);
    steer(&world, "paused", "pause").await.expect(200);
    steer(&world, "ended", "end").await.expect(200);
    pass(&world, "timed-out", "ends_at").await;

    for (name, expected, figures) in [
        ("free", "ok", [2, 0, 1, 0, 1, 0]),
        ("strict", "expired", [2, 0, 2, 0, 0, 0]),
        ("limit", "expired", [2, 0, 1, 1, 0, 0]),
        ("paused", "ok", [2, 0, 1, 0, 1, 0]),
        ("ended", "ok", [2, 1, 0, 0, 1, 0]),
        ("timed-out", "ok", [2, 1, 0, 0, 1, 0]),
    ] {
        let body = json!({"payment": name, "allow_late": name != "strict"});
        let reply = world.api.post(&format!("/v1/reservations/{name}/confirm"), body).await;
        assert_eq!((outcome(&reply), world.figures(name).await), (expected, figures), "{name}");
    }
    world.reserve("more", "u", Some("free"), "free", 1).await.refused(409, "limit_reached");
    assert_eq!(story(&world, "payment.").await, ["unmatched strict", "unmatched limit"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn late_payments_and_newcomers_share_no_unit() {
    let world = World::without_workers().await;
    let (_process, other) = second_process(&world).await;
    world.sale("drop", "A", 10).await;
    let paths: Vec<String> = (0..10).map(|n| format!("/v1/reservations/late-{n}/confirm")).collect();
    for n in 0..10 {
        world.api.post(RESERVE, unit(&format!("late-{n}"), Some("drop"), "A")).await.expect(201);
    }
    world.age_holds(1000).await;

    let late = paths.iter().map(|path| insist(&world.api, path, json!({"payment": path})));
    let new = (0..10).map(|n| insist(&other, RESERVE, unit(&format!("new-{n}"), Some("drop"), "A")));
    let rivals = async { tokio::join!(join_all(late), join_all(new)) };
    let (late, new) = Gate::on_items(&world).await.race(2, "commit", rivals).await;

    let count = |replies: &[_], wanted| replies.iter().filter(|reply| outcome(reply) == wanted).count() as i64;
    let paid = count(&late, "ok");
    assert_eq!([count(&late, "expired"), count(&new, "ok"), count(&new, "sold_out")], [10 - paid, 10 - paid, paid]);
    assert_eq!(world.figures("A").await, [10, 0, 0, 10 - paid, paid, 0]);
    assert_eq!(world.events("payment.").await.len() as i64, 10 - paid);
    world.assert_audit_clean().await;
}
