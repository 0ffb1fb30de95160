//! Webhooks over https.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use super::{ALLOW_PRIVATE, Webhook, world};
use crate::support::{Process, eventually};

/// A receiver that accepts everything. Answers its URL and its self-signed certificate.
fn https_receiver() -> (String, String) {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    #[allow(deprecated, reason = "ring is the only provider built in")]
    let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![identity.cert.der().clone()], key.into()).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || accept_one(config, listener.accept()?.0));
    (url, identity.cert.pem())
}

fn accept_one(config: Arc<ServerConfig>, socket: TcpStream) -> std::io::Result<()> {
    let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(config).unwrap(), socket));
    let mut head = String::new();
    while stream.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    stream.get_mut().write_all(b"HTTP/1.1 204 No Content\r\n\r\n")?;
    stream.get_mut().flush()
}

#[tokio::test]
async fn only_a_trusted_certificate_gets_the_event() {
    let world = world(&["--no-workers"]).await;
    let ((trusted, certificate), (unknown, _)) = (https_receiver(), https_receiver());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, certificate).unwrap();
    let _worker = Process::spawn(
        Process::command(&world.database).args(["worker", ALLOW_PRIVATE]).env("SSL_CERT_FILE", file.path()),
    );

    for (url, is_trusted) in [(trusted, true), (unknown, false)] {
        let created = world.api.post("/v1/webhooks", json!({"url": url})).await.expect(201);
        let webhook = Webhook::of(&world, &created);
        webhook.post("/test", json!({})).await.expect(202);
        let attempt = eventually("the attempt", async || webhook.get("/attempts").await["data"].get(0).cloned()).await;
        assert_eq!(attempt["delivered"], is_trusted, "{attempt}");
        assert_eq!(attempt["error"].to_string().contains("certificate"), !is_trusted, "{attempt}");
    }
}
