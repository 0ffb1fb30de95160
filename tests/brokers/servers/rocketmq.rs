//! RocketMQ's name server, broker and proxy. Some of their ports cannot be kept to loopback, so they run isolated.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::free_port;
use super::process::{SOURCES, output_of};
use super::{Folder, Group, PASSWORD, Profile, SMALL_MESSAGE_BYTES, Server, Settings, labelled_event, shop_of};

const AUTH: &str = "org.apache.rocketmq.auth.authentication.provider";

pub struct RocketMq {
    folder: Folder,
    port: u16,
    admin: tokio::sync::Mutex<()>,
}

impl RocketMq {
    pub fn new(folder: Folder) -> Self {
        Self { folder, port: free_port(), admin: Default::default() }
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Runs commands of `mqadmin`, each for the whole cluster.
    pub async fn admin(&self, commands: impl IntoIterator<Item = String>) {
        let _turn = self.admin.lock().await;
        let lines: String = commands.into_iter().map(|line| line + " -n 127.0.0.1:9876 -c DefaultCluster\n").collect();
        let file = self.folder.path("commands");
        fs::rename(self.folder.write("next-commands", &lines), &file).unwrap();
        let done = async {
            while fs::exists(&file).unwrap() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let done = tokio::time::timeout(Duration::from_secs(180), done).await;
        assert!(done.is_ok(), "{lines}{}", self.folder.read("output"));
    }

    /// What a class of `jvm/rocketmq-client` prints.
    pub async fn client(&self, class: &str, profile: Profile, args: &[&str]) -> String {
        let mut command = self.folder.java("rocketmq-client", profile).await;
        command.extend([class, &self.address()].iter().chain(args).map(|&word| word.to_owned()));
        output_of(&command).await
    }

    fn configure(&self, profile: Profile) {
        let user = json!({"username": "earmark", "password": PASSWORD});
        let mut broker = format!(
            "brokerName=broker
             brokerIP1=127.0.0.1
             flushDiskType=SYNC_FLUSH
             mappedFileSizeCommitLog=134217728
             maxHashSlotNum=100000
             maxIndexNum=2000000
             diskMaxUsedSpaceRatio=95
             authenticationMetadataProvider={AUTH}.LocalAuthenticationMetadataProvider
             initAuthenticationUser={user}
            "
        );
        let mut proxy = json!({
            "rocketMQClusterName": "DefaultCluster", "grpcServerPort": self.port, "localServeAddr": "127.0.0.1",
            "tlsTestModeEnable": false,
            "tlsKeyPath": self.folder.path("server.key"), "tlsCertPath": self.folder.path("server.crt"),
        });
        if profile == Profile::Strict {
            // Each refuses in its own way, so the tests have an event for each.
            broker += &format!("maxMessageSize={SMALL_MESSAGE_BYTES}");
            proxy["maxMessageSize"] = (SMALL_MESSAGE_BYTES * 5 / 4).into();
            proxy["authenticationEnabled"] = true.into();
            proxy["authenticationMetadataProvider"] =
                "org.apache.rocketmq.proxy.auth.ProxyAuthenticationMetadataProvider".into();
        }
        self.folder.write("namesrv.conf", "orderMessageEnable=true\n");
        self.folder.write("broker.conf", &broker);
        self.folder.write("proxy.json", &proxy.to_string());
    }
}

impl Server for RocketMq {
    const NAME: &str = "rocketmq";

    fn folder(&self) -> &Folder {
        &self.folder
    }

    async fn start(&self, profile: Profile) -> Group {
        self.configure(profile);
        let mut command = Command::new(format!("{SOURCES}/servers/isolate"));
        command.arg(self.port.to_string()).args(self.folder.java("rocketmq", profile).await);
        let opened = ["java.nio", "sun.nio.ch", "jdk.internal.ref"];
        command.args(opened.map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
        // It takes no message on a disk that is nine tenths full, as a developer's may be.
        command.arg("-Drocketmq.broker.diskSpaceWarningLevelRatio=0.99");
        command.env("ROCKETMQ_HOME", self.folder.path("")).arg("Server");
        Group::start(&mut command, &self.folder, "rocketmq-proxy startup successfully").await
    }

    async fn create(&self, topics: &[&str]) {
        let commands = |topic| {
            [
                format!("updateTopic -t {topic} -a +message.type=FIFO -o true"),
                format!("updateSubGroup -g {topic} -o true"),
            ]
        };
        // Until the broker has registered, `mqadmin` finds none to make them in.
        for _ in 0..10 {
            self.admin(topics.iter().flat_map(commands)).await;
            let output = self.folder.read("output");
            if topics.iter().all(|topic| output.contains(&format!("[topicName={topic},"))) {
                return;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        panic!("no topic was made: {}", self.folder.read("output"));
    }

    fn settings(&self, topic: &str) -> Settings {
        vec![
            ("EARMARK_ROCKETMQ_ENDPOINT", self.address()),
            ("EARMARK_ROCKETMQ_TOPIC", topic.into()),
            ("EARMARK_ROCKETMQ_ACCESS_KEY", "earmark".into()),
            ("EARMARK_ROCKETMQ_SECRET_KEY", PASSWORD.into()),
        ]
    }

    async fn read(&self, topic: &str, count: usize) -> Vec<Value> {
        let lines = self.client("Reader", Profile::Default, &[PASSWORD, topic, &count.to_string()]).await;
        let mut groups = HashMap::new();
        let check = |line: &str| {
            let [group, key, tag, shop, subject, body] = line.split('\t').collect::<Vec<_>>().try_into().unwrap();
            let event = labelled_event(body.as_bytes(), key, tag);
            assert_eq!((shop, subject), (&*shop_of(&event), event["subject"].as_str().unwrap()));
            let name = format!("{shop}/{subject}");
            assert!(group == name || name.len() > 63, "{group}");
            assert_eq!(*groups.entry(group.to_owned()).or_insert(name.clone()), name);
            event
        };
        let events = lines.lines().map(check).collect();
        assert_eq!(groups.values().collect::<HashSet<_>>().len(), groups.len());
        events
    }
}
