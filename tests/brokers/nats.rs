//! NATS JetStream.

use async_nats::ConnectOptions;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

use crate::scenarios::logins::{accepted, changed, refused, trusting};
use crate::scenarios::{Advice, TOPICS, play};
use crate::servers::Server;
use crate::servers::nats::{Nats, put_stream};
use crate::site::{assert_arrived, assert_no_secret, assert_reported, caught_up, folder, hold, world};

const REFUSED: &str = "the login was refused: check";

#[tokio::test]
async fn nats() {
    let server = Nats::new(folder(), TOPICS);
    let advice = Advice { missing_topic: "create one with the subjects earmark.>", too_large: "max_payload" };
    let login = |login| changed(&server, &[("EARMARK_NATS_URL", &format!("nats://{login}@{}", server.address))]);
    let its_own = async {
        refused(login("logins:hush-wrong"), REFUSED).await;
        refused(server.settings("logins-confined"), "publish to earmark.>").await;
        what_a_stream_refuses_is_not_taken_for_a_repeat(&server).await;
    };
    play(&server, advice, its_own).await;
}

async fn what_a_stream_refuses_is_not_taken_for_a_repeat(server: &Nats) {
    let client = server.connect("own").await;
    put_stream(&client, "UPDATE", json!({"max_msg_size": 100})).await;
    let world = world(server.settings("own")).await;
    hold(&world, 0..10).await;
    assert_reported(&world, "max_msg_size").await;
    put_stream(&client, "UPDATE", json!({"max_msgs": 3, "discard": "new"})).await;
    assert_reported(&world, "the stream refused it: check its limits").await;
    put_stream(&client, "UPDATE", json!({})).await;
    assert_arrived(server, "own", &caught_up(&world).await).await;
}

#[tokio::test]
async fn nats_has_a_subscriber_but_no_stream() {
    let server = Nats::new(folder(), &[]);
    let _running = server.start_with("").await;
    let _subscriber = async_nats::connect(&server.address).await.unwrap().subscribe("earmark.>").await.unwrap();
    let url = ("EARMARK_NATS_URL", format!("nats://{}", server.address));
    let world = world(vec![url, ("EARMARK_DELIVERY_TIMEOUT_SECONDS", "1".into())]).await;
    assert_reported(&world, "that a stream has the subjects earmark.>").await;
}

#[tokio::test]
async fn nats_takes_a_token_over_tls() {
    let server = Nats::new(folder(), &[]);
    let settings = "authorization { token: hush }\ntls { cert_file: server.crt, key_file: server.key }";
    let _running = server.start_with(settings).await;
    let options =
        ConnectOptions::with_token("hush".into()).add_root_certificates(server.folder().path("ca.crt").into());
    put_stream(&options.connect(&server.address).await.unwrap(), "CREATE", json!({})).await;

    let url = |token| vec![("EARMARK_NATS_URL", format!("tls://{token}@{}", server.address))];
    tokio::join!(
        accepted(trusting(&server, url("hush"))),
        refused(trusting(&server, url("hush-wrong")), REFUSED),
        refused(url("hush"), "certificate"),
    );
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, kind: &str, mut claims: Value) -> String {
    (claims["type"], claims["version"]) = (kind.into(), 2.into());
    let claims = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "iat": 1, "nats": claims});
    let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[tokio::test]
async fn nats_takes_a_credentials_file_and_reads_it_anew() {
    let [account, system, stranger] = [(); 3].map(|()| KeyPair::new_account());
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let unlimited = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "wildcards": true, "mem_storage": -1,
                           "disk_storage": -1, "streams": -1, "consumer": -1});
    let accounts: Value = [(&account, json!({"limits": unlimited})), (&system, json!({}))]
        .into_iter()
        .map(|(key, claims)| (key.public_key(), jwt(&operator, key, "account", claims)))
        .collect();
    let settings = format!(
        "operator: {}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload: {accounts:#}",
        jwt(&operator, &operator, "operator", json!({})),
        system.public_key()
    );
    let server = Nats::new(folder(), &[]);
    let _running = server.start_with(&settings).await;
    let seed = user.seed().unwrap();
    let credentials = |issuer| {
        let jwt = jwt(issuer, &user, "user", json!({"subs": -1, "data": -1, "payload": -1}));
        let part = |name, text| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n\n");
        part("NATS USER JWT", &jwt) + &part("USER NKEY SEED", &seed)
    };
    let client = ConnectOptions::with_credentials(&credentials(&account)).unwrap().connect(&server.address).await;
    put_stream(&client.unwrap(), "CREATE", json!({})).await;

    let file = server.folder().write("user.creds", &credentials(&stranger));
    let settings = vec![("EARMARK_NATS_URL", format!("nats://{}", server.address)), ("EARMARK_NATS_CREDENTIALS", file)];
    let world = refused(settings, REFUSED).await;
    server.folder().write("user.creds", &credentials(&account));
    caught_up(&world).await;
    assert_no_secret(&world, &seed).await;
}
