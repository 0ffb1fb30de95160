//! Limits on a request's head and body, and on what a process is started with.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use earmark::internals::Target;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::case::characters;
use super::page::row;
use crate::support::{ADMIN_KEY, Reply, World};

const PATH: &str = "A path with its query";
const HEAD: &str = "A request's line and headers";
const HEADERS: &str = "Headers in a request";
const REQUEST_ID: &str = "Your own `X-Request-Id`";
const BODY: &str = "A JSON body";
const BULK: &str = "The body of an adoption, or of access codes";
const FILE: &str = "A stock file";
const TOKEN: &str = "A buyer token";
const URL: &str = "`DATABASE_URL`";
pub const LIMITS: [&str; 9] = [PATH, HEAD, HEADERS, REQUEST_ID, BODY, BULK, FILE, TOKEN, URL];

fn padded(start: &str, end: &str, length: i64) -> String {
    format!("{start}{}{end}", "x".repeat(length as usize - start.len() - end.len()))
}

async fn status(world: &World, head: &str) -> i64 {
    let mut stream = TcpStream::connect(world.api.url.trim_start_matches("http://")).await.unwrap();
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start).await.unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

#[tokio::test]
async fn each_part_of_a_head_is_taken_at_its_limit_and_not_past_it() {
    let world = World::without_workers().await;
    let with_path = |n: i64| format!("GET {} HTTP/1.1\r\n\r\n", padded("/healthz?", "", n));
    let with_headers = |n: i64| format!("GET /healthz HTTP/1.1\r\n{}\r\n", "x: y\r\n".repeat(n as usize));
    // The server stops reading at the limit, so the byte past it is not sent.
    let most = row(HEAD).most();
    let whole = |n: i64| padded("GET /healthz HTTP/1.1\r\nx: ", "\r\n\r\n", n)[..most as usize].to_owned();
    let heads: [(&str, &dyn Fn(i64) -> String); 3] = [(PATH, &with_path), (HEADERS, &with_headers), (HEAD, &whole)];
    for (row, head) in heads.map(|(limit, head)| (row(limit), head)) {
        assert_eq!(status(&world, &head(row.most())).await, 200, "{}", row.limit);
        assert_eq!(status(&world, &head(row.most() + 1)).await, row.status(), "{}", row.limit);
    }

    for (length, is_kept) in [(row(REQUEST_ID).most(), true), (row(REQUEST_ID).most() + 1, false)] {
        let id = padded("", "", length);
        let reply = Reply::to(world.api.request(reqwest::Method::GET, "/healthz").header("x-request-id", &id)).await;
        assert_eq!(reply.headers["x-request-id"] == id, is_kept);
    }
}

#[tokio::test]
async fn a_body_is_read_at_its_limit_and_refused_unsent_past_it() {
    let world = World::without_workers().await;
    let answer = async |call: &str, declared: usize, body: &[u8]| {
        let mut stream = TcpStream::connect(world.api.url.trim_start_matches("http://")).await.unwrap();
        let headers = format!("authorization: Bearer {ADMIN_KEY}\r\ncontent-length: {declared}\r\nconnection: close");
        stream.write_all(format!("{call} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).await.unwrap();
        stream.write_all(body).await.unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        answer
    };
    for (limit, call, start, words) in [
        (BODY, "PUT /v1/items/A", "{}", "201 Created"),
        (BULK, "POST /v1/adoptions", "{}", "reservations"),
        (BULK, "POST /v1/sales/drop/codes", "{}", "400"),
        (FILE, "POST /v1/imports", "%PDF-1.7", "PDF"),
    ] {
        let most = row(limit).most() as usize;
        let past = answer(call, most + 1, b"").await;
        assert!(past.contains(row(limit).code()) && past.contains(&format!("at most {most} bytes")), "{past}");
        let mut body = vec![b' '; most];
        body[..start.len()].copy_from_slice(start.as_bytes());
        let at = answer(call, most, &body).await;
        assert!(at.contains(words), "{at}");
    }
}

#[tokio::test]
async fn a_token_has_room_for_the_longest_names_and_is_refused_past_its_limit() {
    let (world, row) = (World::without_workers().await, row(TOKEN));
    let time = async |token: &str| world.api.with_key(token).get("/v1/time").await;
    let identities = [(); 10].map(|()| characters(255));
    let longest = json!({"buyer": characters(255), "sale": characters(255), "identities": identities});
    let issued = world.api.post("/v1/buyer-tokens", longest).await.expect(201);
    time(issued["token"].as_str().unwrap()).await.expect(200);

    let secret = world.api.post("/v1/signing-secrets", json!({})).await.expect(201);
    let sign = |padding: usize| {
        let claims =
            json!({"sub": "u", "sale": "s", "exp": chrono::Utc::now().timestamp() + 3600, "x": "x".repeat(padding)});
        let parts = [json!({"alg": "HS256", "kid": secret["id"]}), claims];
        let message = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mac = Hmac::<Sha256>::new_from_slice(secret["secret"].as_str().unwrap().as_bytes()).unwrap();
        format!("{message}.{}", URL_SAFE_NO_PAD.encode(mac.chain_update(&message).finalize().into_bytes()))
    };
    let most = row.most() as usize;
    let too_much = ((most - sign(0).len()) * 3 / 4 - 2..).find(|padding| sign(*padding).len() > most).unwrap();
    time(&sign(too_much - 1)).await.expect(200);
    let problem = time(&sign(too_much)).await.refused(401, row.code());
    assert!(problem["detail"].as_str().unwrap().contains(&most.to_string()), "{problem}");
}

#[test]
fn a_database_url_is_read_at_its_limit_and_not_past_it() {
    let (most, read) = (row(URL).most(), |length| Target::parse(&padded("user=u password=", "", length)));
    read(most).unwrap();
    assert!(format!("{:#}", read(most + 1).unwrap_err()).contains(&most.to_string()));
}
