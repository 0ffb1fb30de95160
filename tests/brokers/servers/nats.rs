//! One nats-server. An event's subject is its type, so what stands for a topic is an account with one stream.

use std::collections::HashSet;
use std::process::Command;

use async_nats::{Client, ConnectOptions};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::free_port;
use super::{Folder, Group, PASSWORD, PASSWORD_IN_URL, Profile, SMALL_MESSAGE_BYTES, Server, Settings, labelled_event};

/// Debian's is not on a user's path.
const DEBIAN_PROGRAM: &str = "/usr/sbin/nats-server";

pub struct Nats {
    folder: Folder,
    pub address: String,
    accounts: &'static [&'static str],
}

impl Nats {
    pub fn new(folder: Folder, accounts: &'static [&'static str]) -> Self {
        Self { folder, address: format!("127.0.0.1:{}", free_port()), accounts }
    }

    pub async fn start_with(&self, settings: &str) -> Group {
        let settings = format!("listen: {}\njetstream {{ store_dir: data }}\n{settings}\n", self.address);
        let is_debians = std::fs::exists(DEBIAN_PROGRAM).unwrap();
        let mut command = Command::new(if is_debians { DEBIAN_PROGRAM } else { "nats-server" });
        command.args(["--config", &self.folder.write("nats.conf", &settings)]);
        Group::start(&mut command, &self.folder, "Server is ready").await
    }

    pub async fn connect(&self, account: &str) -> Client {
        ConnectOptions::with_user_and_password(account.into(), PASSWORD.into()).connect(&self.address).await.unwrap()
    }
}

/// A call of JetStream's API.
async fn call(client: &Client, name: &str, body: Value) -> Value {
    let request = async_nats::Request::new().payload(body.to_string().into()).timeout(None);
    let answer = client.send_request(format!("$JS.API.{name}"), request).await.unwrap();
    let answer: Value = serde_json::from_slice(&answer.payload).unwrap();
    assert!(answer["error"].is_null(), "{answer}");
    answer
}

/// `verb` is CREATE or UPDATE.
pub async fn put_stream(client: &Client, verb: &str, mut stream: Value) {
    (stream["name"], stream["subjects"], stream["storage"]) = ("EARMARK".into(), json!(["earmark.>"]), "file".into());
    // Longer than a test, however slow its machine.
    stream["duplicate_window"] = 3_600_000_000_000_u64.into();
    call(client, &format!("STREAM.{verb}.EARMARK"), stream).await;
}

impl Server for Nats {
    const NAME: &str = "nats";

    fn folder(&self) -> &Folder {
        &self.folder
    }

    async fn start(&self, profile: Profile) -> Group {
        let account = |name: &&str| {
            let confined = json!({"publish": ["earmark.stock.>"]});
            let users = json!([{"user": name, "password": PASSWORD},
                               {"user": format!("{name}-confined"), "password": PASSWORD, "permissions": confined}]);
            (name.to_string(), json!({"jetstream": "enabled", "users": users}))
        };
        let mut settings = format!("accounts: {:#}\n", self.accounts.iter().map(account).collect::<Value>());
        if profile == Profile::Strict {
            settings += &format!("max_payload: {SMALL_MESSAGE_BYTES}");
        }
        self.start_with(&settings).await
    }

    async fn create(&self, topics: &[&str]) {
        for topic in topics {
            put_stream(&self.connect(topic).await, "CREATE", json!({})).await;
        }
    }

    fn settings(&self, topic: &str) -> Settings {
        vec![("EARMARK_NATS_URL", format!("nats://{topic}:{PASSWORD_IN_URL}@{}", self.address))]
    }

    async fn read(&self, topic: &str, _count: usize) -> Vec<Value> {
        let client = self.connect(topic).await;
        let stored = call(&client, "STREAM.INFO.EARMARK", json!({})).await["state"]["messages"].as_u64().unwrap();
        let inbox = client.new_inbox();
        let messages = client.subscribe(inbox.clone()).await.unwrap().take(stored as usize);
        let consumer = json!({"stream_name": "EARMARK", "config": {"deliver_subject": inbox, "ack_policy": "none"}});
        call(&client, "CONSUMER.CREATE.EARMARK", consumer).await;
        let mut ids = HashSet::new();
        let check = |message: async_nats::Message| {
            let id = message.headers.as_ref().unwrap().get("Nats-Msg-Id").unwrap().as_str();
            assert!(ids.insert(id.to_owned()), "the stream kept a repeat of {id}");
            labelled_event(&message.payload, id, &message.subject)
        };
        messages.map(check).collect().await
    }
}
