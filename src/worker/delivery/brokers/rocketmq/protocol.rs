//! What Earmark uses of the gRPC service `apache.rocketmq.v2.MessagingService`.

use std::collections::BTreeMap;

pub const SEND_MESSAGE: &str = "/apache.rocketmq.v2.MessagingService/SendMessage";
/// A `body_encoding`.
pub const IDENTITY: i32 = 1;
/// A `message_type`.
pub const FIFO: i32 = 2;

pub mod code {
    pub const OK: i32 = 20000;
    pub const MESSAGE_PROPERTY_CONFLICT_WITH_TYPE: i32 = 40014;
    pub const UNAUTHORIZED: i32 = 40100;
    pub const FORBIDDEN: i32 = 40300;
    pub const TOPIC_NOT_FOUND: i32 = 40402;
    pub const PAYLOAD_TOO_LARGE: i32 = 41300;
    pub const MESSAGE_BODY_TOO_LARGE: i32 = 41301;
    pub const TOO_MANY_REQUESTS: i32 = 42900;
}

#[derive(prost::Message)]
pub struct SendMessageRequest {
    #[prost(message, repeated, tag = 1)]
    pub messages: Vec<Message>,
}

#[derive(prost::Message)]
pub struct Message {
    #[prost(message, required, tag = 1)]
    pub topic: Resource,
    #[prost(btree_map = "string, string", tag = 2)]
    pub user_properties: BTreeMap<String, String>,
    #[prost(message, required, tag = 3)]
    pub system_properties: SystemProperties,
    #[prost(bytes = "vec", tag = 4)]
    pub body: Vec<u8>,
}

#[derive(prost::Message)]
pub struct Resource {
    #[prost(string, tag = 2)]
    pub name: String,
}

#[derive(prost::Message)]
pub struct SystemProperties {
    #[prost(string, tag = 1)]
    pub tag: String,
    #[prost(string, repeated, tag = 2)]
    pub keys: Vec<String>,
    #[prost(string, tag = 3)]
    pub message_id: String,
    #[prost(int32, tag = 5)]
    pub body_encoding: i32,
    #[prost(int32, tag = 6)]
    pub message_type: i32,
    #[prost(message, required, tag = 7)]
    pub born_timestamp: Timestamp,
    #[prost(string, tag = 17)]
    pub message_group: String,
}

#[derive(prost::Message)]
pub struct Timestamp {
    #[prost(int64, tag = 1)]
    pub seconds: i64,
    #[prost(uint32, tag = 2)]
    pub nanos: u32,
}

/// Its status is that of the one message.
#[derive(prost::Message)]
pub struct SendMessageResponse {
    #[prost(message, required, tag = 1)]
    pub status: Status,
}

#[derive(prost::Message)]
pub struct Status {
    #[prost(int32, tag = 1)]
    pub code: i32,
    #[prost(string, tag = 2)]
    pub message: String,
}
