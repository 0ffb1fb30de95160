use futures_util::future::join_all;
use serde_json::json;

use super::steps::{EventSource, hold_many, new_key, newest, positions, subjects};
use crate::support::internals::{calls, damage};
use crate::support::{Process, World, eventually};

#[tokio::test]
async fn pages_cut_through_batches_without_gap_or_overlap() {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    hold_many(&world.sql, "a", 25, "null").await;
    hold_many(&world.sql, "b", 8, "null").await;
    let end = newest(&world).await;
    for limit in [1, 7, 25, 1000] {
        let (mut seen, mut next) = (Vec::new(), "0".to_owned());
        while seen.len() < end as usize {
            let page = world.api.get(&format!("/v1/events?limit={limit}&after={next}")).await.expect(200);
            assert_eq!(positions(&page).len(), limit.min(end as usize - seen.len()));
            seen.extend(positions(&page));
            next = page["next"].as_str().unwrap().to_owned();
        }
        assert_eq!(seen, (1..=end).collect::<Vec<_>>());
    }
    let page = world.api.get(&format!("/v1/events?after={end:020}")).await.expect(200);
    assert_eq!(page, json!({"data": [], "next": end.to_string()}));
}

#[tokio::test]
async fn a_position_past_the_end_is_refused_on_every_way_in() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    let restored_end = newest(&world).await;
    world.reserve("lost", "u", None, "A", 1).await.expect(201);
    let after = newest(&world).await;
    let mut stream = EventSource::open(&world.api, "after=now", None).await;
    world.sql.run(&damage::feed_cut_back_to(restored_end)).await;

    let detail = format!("after is {after}, but the feed ends at {restored_end}");
    for path in ["events?", "events?wait=1&", "events?type=sale.*&", "events/stream?"] {
        let problem = world.api.get(&format!("/v1/{path}after={after}")).await.refused(400, "invalid_request");
        assert_eq!(problem["detail"], detail, "{path}");
    }
    assert_eq!(stream.event().await.unwrap()["detail"], detail);
    assert!(world.sql.error(&format!("select earmark.read_events({after})")).await.1.ends_with(&detail));
    let mut tail = Process::command(&world.database);
    let output = tail.args(["events", "tail", "--no-follow", "--after", &after.to_string()]).output().await.unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains(&detail));
}

#[tokio::test]
async fn filters_move_next_past_what_they_leave_out() {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    hold_many(&world.sql, "o", 9, "null").await;
    world.confirm("o-3", None).await.expect(200);
    world.release("o-4").await.expect(200);
    world.stock("B", 1).await;
    let end = newest(&world).await.to_string();
    for (query, expected) in [
        ("type=earmark.reservation.confirmed", vec!["o-3"]),
        ("type=reservation.confirmed&type=reservation.released", vec!["o-3", "o-4"]),
        ("type=stock.adjusted,reservation.released", vec!["A", "o-4", "B"]),
        ("subject=o-3", vec!["o-3", "o-3"]),
        ("subject=o-4&type=earmark.reservation.*", vec!["o-4", "o-4"]),
        ("subject=o-4&type=stock.*", vec![]),
        ("type=sale.*", vec![]),
    ] {
        let page = world.api.get(&format!("/v1/events?{query}")).await.expect(200);
        assert_eq!((subjects(&page), &page["next"]), (expected, &json!(end)), "{query}");
    }

    let first = world.api.get("/v1/events?subject=o-3&limit=1").await.expect(200);
    assert_eq!(first["next"], positions(&first)[0].to_string());
    let path = format!("/v1/events?subject=o-3&after={}", positions(&first)[0]);
    assert_eq!(world.api.get(&path).await.expect(200)["data"][0]["type"], "earmark.reservation.confirmed");
}

#[tokio::test]
async fn bad_queries_are_refused_by_name() {
    let world = World::without_workers().await;
    for query in [
        "after=-1",
        "after=x",
        "limit=0",
        "limit=1001",
        "wait=61",
        "type=reservation.hold",
        "type=a%00",
        "subject=%00",
        "typo=1",
    ] {
        let problem = world.api.get(&format!("/v1/events?{query}")).await.refused(400, "invalid_request");
        assert!(problem["detail"].as_str().unwrap().contains(query.split('=').next().unwrap()), "{problem}");
    }
}

#[tokio::test]
async fn a_page_of_large_events_ends_early() {
    let world = World::without_workers().await;
    world.stock("A", 1000).await;
    hold_many(&world.sql, "o", 300, "repeat('x', 16000)").await;
    let reply = world.api.get("/v1/events?limit=1000").await;
    assert!((4 << 20..(4 << 20) + 20_000).contains(&reply.bytes.len()), "{}", reply.bytes.len());
    let cut = *positions(&reply.body).last().unwrap();
    assert_eq!(reply.body["next"], cut.to_string());
    let rest = world.api.get(&format!("/v1/events?limit=1000&after={cut}")).await.expect(200);
    assert_eq!(positions(&rest), (cut + 1..=newest(&world).await).collect::<Vec<_>>());
}

#[tokio::test]
async fn concurrent_writers_each_read_their_own_write_without_workers() {
    let world = World::without_workers().await;
    world.stock("A", 1000).await;
    join_all((0..8).map(async |writer| {
        for turn in 0..10 {
            let id = format!("o-{writer}-{turn}");
            world.reserve(&id, "u", None, "A", 1).await.expect(201);
            assert_eq!(subjects(&world.api.get(&format!("/v1/events?subject={id}")).await.expect(200)), [&id]);
        }
    }))
    .await;
}

#[tokio::test]
async fn a_read_waits_for_a_numbering_that_began_before_its_write() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    let rival = world.database.session().await;
    rival.run(&format!("begin; {}", calls::job_step("events"))).await;
    world.reserve("o-1", "u", None, "A", 1).await.expect(201);

    // An open transaction delays a read, but does not fail it.
    assert!(positions(&world.api.get("/v1/events").await.expect(200)).is_empty());

    let finish = async {
        let blocked = "select count(*) from pg_stat_activity where datname = current_database() and state = 'active' and pid <> pg_backend_pid()
                       and wait_event_type in ('Lock', 'Client') and query ~ 'catch_up'";
        eventually("the read waits", async || (world.sql.value(blocked).await != 0).then_some(())).await;
        rival.run("commit").await;
    };
    let (reply, ()) = tokio::join!(world.api.get("/v1/events?subject=o-1"), finish);
    assert_eq!(subjects(&reply.expect(200)), ["o-1"]);
}

#[tokio::test]
async fn no_event_crosses_shops() {
    let world = World::without_workers().await;
    world.sql.call("create_shop('other')").await;
    let (other, _) = new_key(&world, "admin", "other").await;
    world.stock("A", 1).await;
    world.api.get("/v1/events?wait=1").await.expect(200);
    world.api.put("/v1/consumers/erp", json!({})).await.expect(201);
    for query in ["", "?wait=1"] {
        assert_eq!(other.get(&format!("/v1/events{query}")).await.expect(200), json!({"data": [], "next": "0"}));
    }
    other.get("/v1/consumers/erp/events").await.refused(404, "not_found");
    assert_eq!(other.get("/v1/consumers").await.expect(200)["data"], json!([]));
}
