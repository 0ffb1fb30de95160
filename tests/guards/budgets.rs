//! Clients that stall cannot fill the process's memory, or keep ordinary requests out.

use futures_util::future::select_all;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::token;
use crate::overload::client::Client;
use crate::support::{ADMIN_KEY, Api, Reply, World, eventually};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
const RESERVE: &str = "/v1/reservations";

async fn world_with_sale() -> World {
    // On a slow machine the first to stall would be cut off before the last has begun.
    let world = World::with(&["--no-workers", "--buyer-rate-limit", "off", "--send-timeout-seconds", "3600"]).await;
    world.stock("A", 1000).await;
    let terms = json!({"items": [{"sku": "A", "quantity": 1000}], "limit_per_buyer": null});
    world.api.put("/v1/sales/drop", terms).await.expect(201);
    world
}

/// `ann` holds 300 reservations, which together are more than a page.
async fn world_with_bulky_orders() -> World {
    let world = world_with_sale().await;
    let reserve =
        "select earmark.reserve(n::text, 'ann', 'A', sale => 'drop', metadata => to_jsonb(repeat('x', 16000)))
                   from generate_series(1, 300) n";
    world.sql.run(reserve).await;
    world
}

/// A good cart, padded to that many bytes.
async fn reserve(api: &Api, bytes: usize) -> Reply {
    let cart = json!({"id": "o", "buyer": "ann", "sale": "drop", "lines": [{"sku": "A"}]}).to_string();
    let body = " ".repeat(bytes - cart.len()) + &cart;
    Reply::to(api.request(reqwest::Method::POST, RESERVE).body(body)).await
}

async fn status(client: &mut Client) -> String {
    let mut start = [0; "HTTP/1.1 200".len()];
    client.0.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

#[tokio::test]
async fn a_tokens_body_is_small() {
    let world = world_with_sale().await;
    let ann = world.api.with_key(&token(&world).await);
    reserve(&ann, 32 * KIB + 1).await.refused(413, "too_large");
    reserve(&ann, 32 * KIB).await.expect(201);
}

#[tokio::test]
async fn stalled_uploads_have_a_total_and_keep_no_small_request_out() {
    let world = world_with_sale().await;
    let token = token(&world).await;
    for (staller, body, total, other, others_body) in
        [(&*token, 32 * KIB, 8 * MIB, ADMIN_KEY, MIB), (ADMIN_KEY, MIB, 64 * MIB, &*token, 32 * KIB)]
    {
        let head = format!("POST {RESERVE} HTTP/1.1\r\nauthorization: Bearer {staller}\r\ncontent-length: {body}");
        let all_but_a_byte = format!("{head}\r\n\r\n{}", " ".repeat(body - 1));
        let mut stalled = Vec::new();
        for _ in 0..total / body + 2 {
            let mut client = Client::connect(&world).await;
            // One that is refused may be cut off while it sends.
            let _ = client.0.write_all(all_but_a_byte.as_bytes()).await;
            stalled.push(client);
        }
        assert_eq!(select_all(stalled.iter_mut().map(|client| Box::pin(status(client)))).await.0, "503");
        assert_eq!(reserve(&world.api.with_key(staller), KIB).await.code(), "");
        assert_eq!(reserve(&world.api.with_key(other), others_body).await.code(), "");

        drop(stalled);
        let staller = world.api.with_key(staller);
        eventually("there is room again", async || (reserve(&staller, body).await.status == 201).then_some(())).await;
    }
}

#[tokio::test]
async fn headers_count_toward_the_total_of_stalled_uploads() {
    let world = world_with_sale().await;
    let (token, padding) = (token(&world).await, "x".repeat(30 * KIB));
    let head = format!("POST {RESERVE} HTTP/1.1\r\nauthorization: Bearer {token}\r\nx-padding: {padding}");
    let mut stalled = Vec::new();
    for _ in 0..8 * MIB / padding.len() + 2 {
        let mut client = Client::connect(&world).await;
        client.send(&format!("{head}\r\ncontent-length: 2\r\n\r\n")).await;
        stalled.push(client);
    }
    assert_eq!(select_all(stalled.iter_mut().map(|client| Box::pin(status(client)))).await.0, "503");
}

/// Every entry's `key`, and the number of pages.
async fn walk(api: &Api, list: &str, key: &str) -> (Vec<Value>, usize) {
    let (mut keys, mut pages, mut after) = (Vec::new(), 0, String::new());
    loop {
        let reply = api.get(&format!("{list}limit=1000&after={after}")).await;
        assert!(reply.bytes.len() < 4 * MIB + 128 * KIB, "{list} has a page of {} bytes", reply.bytes.len());
        let page = reply.expect(200);
        keys.extend(page["data"].as_array().unwrap().iter().map(|entry| entry[key].clone()));
        pages += 1;
        let Some(next) = page["next"].as_str() else { return (keys, pages) };
        after = next.to_owned();
    }
}

#[tokio::test]
async fn a_page_of_large_entries_ends_early_and_the_next_goes_on() {
    let world = world_with_bulky_orders().await;
    let import = "select earmark.import_counts(array_agg('wide-' || s), array_agg(1::bigint),
                                               locations => array_agg(l || repeat('😀', 250)))
                  from generate_series(1, 50) s, generate_series(1, 80) l";
    world.sql.run(import).await;
    for (list, key, entries) in [
        ("/v1/reservations?", "id", 300),
        ("/v1/reservations?sale=drop&", "id", 300),
        ("/v1/items?", "sku", 51),
        ("/v1/items?q=wide&", "sku", 50),
    ] {
        let (keys, pages) = walk(&world.api, list, key).await;
        let distinct: std::collections::HashSet<_> = keys.iter().collect();
        assert_eq!((keys.len(), distinct.len(), pages), (entries, entries, 2), "{list}");
    }
}

#[tokio::test]
async fn unread_answers_have_a_total_and_keep_no_small_answer_out() {
    let world = world_with_bulky_orders().await;
    let token = token(&world).await;
    let (orders, events) = ("/v1/reservations?limit=1000", "/v1/events?limit=1000");
    for (staller, page, total, other) in
        [(&*token, orders, 32 * MIB, ADMIN_KEY), (ADMIN_KEY, events, 128 * MIB, &*token)]
    {
        let mut stalled = Vec::new();
        loop {
            // The sockets' own buffers may take a whole page, but not three.
            let mut client = Client::connect(&world).await;
            client.send(&format!("GET {page} HTTP/1.1\r\nauthorization: Bearer {staller}\r\n\r\n").repeat(3)).await;
            if status(&mut client).await == "503" {
                break;
            }
            stalled.push(client);
            assert!(stalled.len() < total / (4 * MIB) + 8, "{} answers lie unread", stalled.len());
        }
        let staller = world.api.with_key(staller);
        staller.get("/v1/reservations/1").await.expect(200);
        world.api.with_key(other).get("/v1/reservations?limit=10").await.expect(200);

        drop(stalled);
        eventually("there is room again", async || (staller.get(page).await.status == 200).then_some(())).await;
    }
}
