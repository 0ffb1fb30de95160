//! RocketMQ 5: a gRPC call to its proxy for each event, to a FIFO topic. A batch would ignore the message group.

mod protocol;

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::{Digest, Sha256};
use tonic::client::Grpc;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};
use tonic_prost::ProstCodec;
use url::Url;

use self::protocol::{Message, Resource, SendMessageRequest, SendMessageResponse, Status, SystemProperties, code};
use super::connection::{Client, login_refused, unreachable};
use super::ordering_key;
use super::settings::{self, given};
use crate::worker::delivery::sink::{Event, Failure, Fault};

const MAX_GROUP_BYTES: usize = 63;

pub fn configure(address: &str, settings: &settings::RocketMq) -> anyhow::Result<RocketMq> {
    let url = Url::parse(&if address.contains("://") { address.into() } else { format!("http://{address}") }).ok();
    let is_bare = |url: &Url| url.as_str() == format!("{}/", url.origin().ascii_serialization());
    let url = url.filter(|url| ["http", "https"].contains(&url.scheme()) && is_bare(url)).context(
        "EARMARK_ROCKETMQ_ENDPOINT must be one proxy, like host:8081 or https://host:8081. A login goes in \
         EARMARK_ROCKETMQ_ACCESS_KEY and EARMARK_ROCKETMQ_SECRET_KEY",
    )?;
    let mut endpoint = Endpoint::from_shared(url.to_string())?.concurrency_limit(RocketMq::CONCURRENCY as usize);
    if url.scheme() == "https" {
        // Its proxy does not always name HTTP/2 in the handshake.
        endpoint = endpoint.tls_config(ClientTlsConfig::new().with_native_roots().assume_http2(true))?;
    }
    let topic = settings.rocketmq_topic.clone();
    ensure!(
        (1..=127).contains(&topic.len()) && topic.chars().all(|c| c.is_ascii_alphanumeric() || "%|_-".contains(c)),
        "EARMARK_ROCKETMQ_TOPIC must be 1 to 127 letters, digits, hyphens and underscores"
    );
    let login = match (given(&settings.rocketmq_access_key), given(&settings.rocketmq_secret_key)) {
        (Some(user), Some(secret)) => {
            ensure!(
                user.chars().all(|c| c.is_ascii_graphic()),
                "EARMARK_ROCKETMQ_ACCESS_KEY must be one word of ASCII"
            );
            Some((user.to_owned(), Hmac::new_from_slice(secret.as_bytes())?))
        }
        (None, None) => None,
        _ => bail!("EARMARK_ROCKETMQ_ACCESS_KEY and EARMARK_ROCKETMQ_SECRET_KEY must be set together"),
    };
    Ok(RocketMq { endpoint, topic, login, client_id: format!("earmark@{:016x}", rand::random::<u64>()) })
}

pub struct RocketMq {
    endpoint: Endpoint,
    topic: String,
    login: Option<(String, Hmac<Sha1>)>,
    client_id: String,
}

fn message_group(shop: &str, event: &Event) -> String {
    let key = ordering_key(shop, event);
    if key.len() <= MAX_GROUP_BYTES { key } else { hex::encode(&Sha256::digest(key)[..16]) }
}

impl RocketMq {
    fn request(&self, shop: &str, event: &Event) -> anyhow::Result<tonic::Request<SendMessageRequest>> {
        let now = Utc::now();
        let message = Message {
            topic: Resource { name: self.topic.clone() },
            user_properties: [("shop".into(), shop.into()), ("subject".into(), event.subject.clone())].into(),
            system_properties: SystemProperties {
                tag: event.r#type.clone(),
                keys: vec![event.id.clone()],
                message_id: event.id.clone(),
                body_encoding: protocol::IDENTITY,
                message_type: protocol::FIFO,
                born_timestamp: protocol::Timestamp { seconds: now.timestamp(), nanos: now.timestamp_subsec_nanos() },
                message_group: message_group(shop, event),
            },
            body: event.body.clone().into(),
        };
        let mut request = tonic::Request::new(SendMessageRequest { messages: vec![message] });
        let headers = request.metadata_mut();
        headers.insert("x-mq-client-id", self.client_id.parse()?);
        headers.insert("x-mq-language", "RUST".parse()?);
        if let Some((user, key)) = &self.login {
            let time = now.format("%Y%m%dT%H%M%SZ").to_string();
            let signature = hex::encode_upper(key.clone().chain_update(&time).finalize().into_bytes());
            let proof =
                format!("MQv2-HMAC-SHA1 Credential={user}, SignedHeaders=x-mq-date-time, Signature={signature}");
            headers.insert("x-mq-date-time", time.parse()?);
            headers.insert("authorization", proof.parse()?);
        }
        Ok(request)
    }

    async fn send(&self, channel: &Channel, shop: &str, event: &Event) -> anyhow::Result<Status> {
        let mut grpc = Grpc::new(channel.clone());
        grpc.ready().await?;
        let codec = ProstCodec::<_, SendMessageResponse>::default();
        Ok(grpc.unary(self.request(shop, event)?, protocol::SEND_MESSAGE.parse()?, codec).await?.into_inner().status)
    }

    fn judge(&self, Status { code, message }: Status) -> Result<(), Failure> {
        let topic = &self.topic;
        let too_large = || Fault::TooLarge.because("raise maxMessageSize in RocketMQ's proxy and broker");
        Err(match code {
            code::OK => return Ok(()),
            // A proxy in local mode gives the second for a missing topic too.
            code::TOPIC_NOT_FOUND | code::MESSAGE_PROPERTY_CONFLICT_WITH_TYPE => Fault::Failed.because(format!(
                "there is no FIFO topic {topic}: create it with +message.type=FIFO, or set EARMARK_ROCKETMQ_TOPIC"
            )),
            code::UNAUTHORIZED | code::FORBIDDEN => Fault::Failed.because(login_refused(
                "EARMARK_ROCKETMQ_ACCESS_KEY, EARMARK_ROCKETMQ_SECRET_KEY and the user's right to Pub",
                message,
            )),
            code::PAYLOAD_TOO_LARGE | code::MESSAGE_BODY_TOO_LARGE => too_large(),
            // The broker's own limit has no code.
            _ if message.contains("length not matched") => too_large(),
            code::TOO_MANY_REQUESTS => {
                Fault::Busy(Duration::from_secs(1)).because(format!("the broker is overloaded ({message})"))
            }
            _ => Fault::Failed.because(format!("cannot publish: {code} {message}")),
        })
    }
}

impl Client for RocketMq {
    type Connection = Channel;

    const CONCURRENCY: i32 = 256;

    async fn connect(&self) -> Result<Channel, String> {
        self.endpoint.connect().await.map_err(|error| unreachable(anyhow::Error::from(error).root_cause()))
    }

    async fn publish(&self, channel: &Channel, shop: &str, event: &Event) -> Result<(), Failure> {
        let sent = self.send(channel, shop, event).await;
        self.judge(sent.map_err(|error| Fault::Failed.because(unreachable(error.root_cause())))?)
    }
}
