//! One Kafka node, with a listener for each way in. It would make a missing topic if a client let it.

use std::process::Command;

use serde_json::Value;

use super::free_port;
use super::process::output_of;
use super::{Folder, Group, PASSWORD, Profile, SMALL_MESSAGE_BYTES, Server, Settings, labelled_event, shop_of};

const LISTENERS: [&str; 5] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL", "CONTROLLER"];

pub struct Kafka {
    folder: Folder,
    ports: [u16; 5],
}

impl Kafka {
    pub fn new(folder: Folder) -> Self {
        Self { folder, ports: LISTENERS.map(|_| free_port()) }
    }

    pub fn address(&self, listener: &str) -> String {
        format!("127.0.0.1:{}", self.ports[LISTENERS.iter().position(|name| *name == listener).unwrap()])
    }

    fn properties(&self, profile: Profile) -> String {
        let listeners = LISTENERS.map(|name| format!("{name}://{}", self.address(name))).join(",");
        let keys = self.folder.write("keys.pem", &(self.folder.read("server.key") + &self.folder.read("server.crt")));
        let mut properties = format!(
            "process.roles=broker,controller
             node.id=1
             listeners={listeners}
             controller.listener.names=CONTROLLER
             controller.quorum.bootstrap.servers={}
             listener.security.protocol.map={}
             log.dirs=data
             ssl.keystore.type=PEM
             ssl.keystore.location={keys}
             sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
             authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
             super.users=User:ANONYMOUS;User:earmark
             broker.heartbeat.interval.ms=500
             broker.session.timeout.ms=4000
             log.cleaner.dedupe.buffer.size=2097152
            ",
            self.address("CONTROLLER"),
            LISTENERS.map(|name| format!("{name}:{}", name.replace("CONTROLLER", "PLAINTEXT"))).join(","),
        );
        let users = format!(r#"user_earmark="{PASSWORD}" user_stranger="{PASSWORD}""#);
        let plain = format!("plain.PlainLoginModule required {users}");
        let scram = "scram.ScramLoginModule required";
        for listener in ["sasl_plaintext", "sasl_ssl"] {
            for (mechanism, module) in [("plain", &*plain), ("scram-sha-256", scram), ("scram-sha-512", scram)] {
                let module = format!("org.apache.kafka.common.security.{module};");
                properties += &format!("listener.name.{listener}.{mechanism}.sasl.jaas.config={module}\n");
            }
        }
        if profile == Profile::Strict {
            properties += &format!("message.max.bytes={SMALL_MESSAGE_BYTES}\n");
        }
        self.folder.write("server.properties", &properties)
    }

    async fn run(&self, words: &[&str]) -> String {
        let mut command = self.folder.java("kafka", Profile::Default).await;
        command.extend(words.iter().map(|&word| word.to_owned()));
        output_of(&command).await
    }
}

impl Server for Kafka {
    const NAME: &str = "kafka";

    fn folder(&self) -> &Folder {
        &self.folder
    }

    async fn start(&self, profile: Profile) -> Group {
        let java = self.folder.java("kafka", profile).await;
        let mut command = Command::new(&java[0]);
        command.args(&java[1..]).arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
        Group::start(command.args(["Server", &self.properties(profile), PASSWORD]), &self.folder, "ready\n").await
    }

    async fn create(&self, topics: &[&str]) {
        self.run(&[&["Client", &self.address("PLAINTEXT"), "create"], topics].concat()).await;
    }

    fn settings(&self, topic: &str) -> Settings {
        vec![("EARMARK_KAFKA_BROKERS", self.address("PLAINTEXT")), ("EARMARK_KAFKA_TOPIC", topic.into())]
    }

    async fn read(&self, topic: &str, _count: usize) -> Vec<Value> {
        let lines = self.run(&["Client", &self.address("PLAINTEXT"), "read", topic]).await;
        let check = |line: &str| {
            let [key, id, kind, shop, media_type, body] = line.split('\t').collect::<Vec<_>>().try_into().unwrap();
            let event = labelled_event(body.as_bytes(), id, kind);
            assert_eq!((shop, media_type), (&*shop_of(&event), "application/cloudevents+json"));
            assert_eq!(key, format!("{shop}/{}", event["subject"].as_str().unwrap()));
            event
        };
        lines.lines().map(check).collect()
    }
}
