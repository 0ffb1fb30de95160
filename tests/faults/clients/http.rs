//! A keep-alive HTTP client. A general one, built for debugging, would take more CPU than the server.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::system::proxy::Mode;
use crate::system::services::Address;

pub struct Request {
    /// The method and the path.
    pub target: String,
    pub key: Option<String>,
    pub body: String,
}

impl Request {
    pub fn new(target: String, body: String) -> Self {
        Self { target, key: None, body }
    }
}

pub struct Reply {
    pub status: u16,
    pub is_replay: bool,
    pub body: String,
}

pub struct Api {
    address: Address,
    admin_key: String,
    idle: RefCell<Vec<TcpStream>>,
}

impl Api {
    pub fn new(address: Address, admin_key: &str) -> Self {
        Self { address, admin_key: admin_key.to_owned(), idle: RefCell::default() }
    }

    /// Past the limit it hangs up, and answers None as for a broken connection.
    pub async fn send(&self, request: &Request, limit: Duration) -> Option<Reply> {
        let key = request.key.as_ref().map(|key| format!("idempotency-key: {key}\r\n")).unwrap_or_default();
        let text = format!(
            "{} HTTP/1.1\r\nhost: earmark\r\nauthorization: Bearer {}\r\n{key}content-length: {}\r\n\r\n{}",
            request.target,
            self.admin_key,
            request.body.len(),
            request.body
        );
        tokio::time::timeout(limit, self.deliver(&text)).await.ok()?.ok()
    }

    async fn deliver(&self, text: &str) -> io::Result<Reply> {
        if self.address.proxy.mode() != Mode::Pass {
            return exchange(&mut connect(self.address.proxy.port()).await?, text).await;
        }
        let idle = self.idle.borrow_mut().pop();
        let mut stream = match idle {
            Some(stream) => stream,
            None => connect(self.address.port).await?,
        };
        let reply = exchange(&mut stream, text).await;
        match reply {
            Ok(_) => self.idle.borrow_mut().push(stream),
            // The others lead to the same dead process.
            Err(_) => self.idle.borrow_mut().clear(),
        }
        reply
    }
}

async fn connect(port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn exchange(stream: &mut TcpStream, text: &str) -> io::Result<Reply> {
    stream.write_all(text.as_bytes()).await?;
    let mut received = Vec::with_capacity(2048);
    let head = loop {
        if stream.read_buf(&mut received).await? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        if let Some(head) = Head::read(&received) {
            break head;
        }
    };
    let mut body = vec![0; head.body_length];
    let (begun, rest) = body.split_at_mut(received.len() - head.length);
    begun.copy_from_slice(&received[head.length..]);
    stream.read_exact(rest).await?;
    Ok(Reply {
        status: head.status,
        is_replay: head.is_replay,
        body: String::from_utf8(body).map_err(io::Error::other)?,
    })
}

#[derive(Default)]
struct Head {
    status: u16,
    is_replay: bool,
    length: usize,
    body_length: usize,
}

impl Head {
    /// None until all of it has come.
    fn read(received: &[u8]) -> Option<Self> {
        let text = std::str::from_utf8(received).ok()?;
        let mut head = Self { status: text.get(9..12)?.parse().ok()?, ..Self::default() };
        for line in text.split_inclusive('\n') {
            head.length += line.len();
            match line {
                "\r\n" => return Some(head),
                "idempotent-replayed: true\r\n" => head.is_replay = true,
                _ => {
                    if let Some(length) = line.strip_prefix("content-length: ") {
                        head.body_length = length.trim_end().parse().ok()?;
                    }
                }
            }
        }
        None
    }
}
