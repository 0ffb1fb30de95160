//! NATS: a request to JetStream for each event, under its type, which the stream acknowledges.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use async_nats::{ConnectErrorKind, ConnectOptions, HeaderMap, RequestErrorKind, ServerAddr, ServerError, header};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use tokio::sync::SetOnce;
use url::Url;

use super::connection::{Client, login_refused, unreachable};
use super::{MEDIA_TYPE, settings};
use crate::worker::delivery::sink::{Event, Failure, Fault};

/// JetStream's code for a message that is over the stream's `max_msg_size`.
const TOO_LARGE: u32 = 10054;

pub fn configure(urls: &str, settings: &settings::Nats) -> anyhow::Result<Nats> {
    let (servers, logins): (Vec<_>, Vec<_>) = urls.split(',').map(parse).collect::<Option<_>>().context(
        "EARMARK_NATS_URL must be like nats://host:4222, nats://token@host:4222 or tls://user:password@host:4222, \
         with commas between servers, and the login percent-encoded",
    )?;
    let credentials = settings::given(&settings.nats_credentials).map(PathBuf::from);
    credentials.as_deref().map(read_credentials).transpose()?;
    Ok(Nats { servers, login: logins.into_iter().flatten().next(), credentials })
}

/// A token, or a user and a password.
type Login = (String, Option<String>);

/// Takes the login out, so that no error can quote it.
fn parse(url: &str) -> Option<(ServerAddr, Option<Login>)> {
    let mut url = Url::parse(url.trim()).ok()?;
    let has_more = url.path().len() > 1 || url.query().or(url.fragment()).is_some();
    let lacks_user = url.username().is_empty() && url.password().is_some();
    if !["nats", "tls"].contains(&url.scheme()) || has_more || lacks_user {
        return None;
    }
    let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let login = (!url.username().is_empty()).then(|| (decode(url.username()), url.password().map(decode)));
    url.set_username("").and(url.set_password(None)).ok()?;
    Some((ServerAddr::from_url(url).ok()?, login))
}

/// Its errors leave out the path, which by mistake may be the credentials themselves.
fn read_credentials(file: &Path) -> anyhow::Result<ConnectOptions> {
    let text = std::fs::read_to_string(file).context("cannot read the file that EARMARK_NATS_CREDENTIALS names")?;
    ConnectOptions::with_credentials(&text)
        .map_err(|_| anyhow!("the file that EARMARK_NATS_CREDENTIALS names lacks a user's JWT or seed"))
}

pub struct Nats {
    servers: Vec<ServerAddr>,
    login: Option<Login>,
    /// Read at each connection, so that it can be replaced.
    credentials: Option<PathBuf>,
}

pub struct Connection {
    client: async_nats::Client,
    /// Why the requests under way may get no answer.
    trouble: Arc<SetOnce<String>>,
}

#[derive(Deserialize)]
struct Acknowledgement {
    #[serde(default)]
    seq: u64,
    error: Option<StreamError>,
}

#[derive(Deserialize)]
struct StreamError {
    #[serde(default)]
    err_code: u32,
    description: String,
}

fn trouble_in(news: async_nats::Event) -> Option<String> {
    match news {
        async_nats::Event::Disconnected => Some(unreachable("the connection was lost")),
        async_nats::Event::ServerError(ServerError::Other(error)) if error.to_lowercase().contains("permissions") => {
            Some(format!("let Earmark's user publish to earmark.> and subscribe to _INBOX.> ({error})"))
        }
        _ => None,
    }
}

impl Client for Nats {
    type Connection = Connection;

    const CONCURRENCY: i32 = 1000;
    // Any subscriber keeps the server from saying that no stream is there.
    const SUSPECTS: &str = "that the server runs, and that a stream has the subjects earmark.>";

    async fn connect(&self) -> Result<Connection, String> {
        let options = match (&self.credentials, self.login.clone()) {
            (Some(file), _) => read_credentials(file).map_err(|error| format!("{error:#}"))?,
            (None, Some((user, Some(password)))) => ConnectOptions::with_user_and_password(user, password),
            (None, Some((token, None))) => ConnectOptions::with_token(token),
            (None, None) => ConnectOptions::new(),
        };
        let trouble = Arc::new(SetOnce::new());
        let noted = trouble.clone();
        // Once each. A client that was replaced would otherwise go on dialling.
        let options = options.name("earmark").max_reconnects(self.servers.len());
        let options = options.request_timeout(None).event_callback(move |news| {
            trouble_in(news).map(|words| noted.set(words));
            std::future::ready(())
        });
        let client = options.connect(&self.servers[..]).await.map_err(|error| match error.kind() {
            ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                login_refused("EARMARK_NATS_URL and EARMARK_NATS_CREDENTIALS", error.kind())
            }
            _ => unreachable(error),
        })?;
        Ok(Connection { client, trouble })
    }

    fn is_open(connection: &Connection) -> bool {
        !connection.trouble.initialized()
    }

    async fn publish(&self, connection: &Connection, _shop: &str, event: &Event) -> Result<(), Failure> {
        // No header has a shop's or a buyer's text: NATS 2.9 finds its own headers even inside another's value.
        let mut headers = HeaderMap::new();
        headers.insert(header::NATS_MESSAGE_ID, event.id.as_str());
        headers.insert("Content-Type", MEDIA_TYPE);
        let request = connection.client.request_with_headers(event.r#type.clone(), headers, event.body.clone().into());
        let answer = tokio::select! {
            biased;
            answer = request => answer,
            trouble = connection.trouble.wait() => return Err(Fault::Failed.because(trouble)),
        };
        let answer = answer.map_err(|error| match error.kind() {
            RequestErrorKind::NoResponders => Fault::Failed.because(format!(
                "no stream with a leader takes {}: create one with the subjects earmark.>",
                event.r#type
            )),
            RequestErrorKind::MaxPayloadExceeded => Fault::TooLarge.because("raise the NATS server's max_payload"),
            _ => Fault::Failed.because(format!("cannot publish: {error}")),
        })?;
        match serde_json::from_slice(&answer.payload) {
            Ok(Acknowledgement { seq: 1.., error: None }) => Ok(()),
            Ok(Acknowledgement { error: Some(StreamError { err_code: TOO_LARGE, .. }), .. }) => {
                Err(Fault::TooLarge.because("raise the stream's max_msg_size"))
            }
            Ok(Acknowledgement { error: Some(StreamError { description, .. }), .. }) => {
                Err(Fault::Failed.because(format!("the stream refused it: check its limits ({description})")))
            }
            _ => Err(Fault::Failed.because("the answer was not a stream's acknowledgement")),
        }
    }
}
