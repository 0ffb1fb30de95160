//! Just enough HTTP/1.1 to send a call and classify its answer.

use std::io::Write;
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::ids::Ids;
use super::traffic::Call;

/// A crowd that gets no answer for this long gives up, so that a stuck server fails the run.
pub const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(60);
/// Sent to every contender, though only Earmark checks it. The servers listen on loopback alone.
pub const API_KEY: &str = "benchmark-key-0123456789abcdef0123456789";

pub enum Answer {
    Granted,
    SoldOut,
    Busy,
    Unexpected(String),
}

pub struct Connection {
    socket: TcpStream,
    ids: Ids,
    /// The headers that never change, up to the value of `content-length`.
    headers: String,
    /// All of a browser's, which has no key.
    public_headers: String,
    body: Vec<u8>,
    buffer: Vec<u8>,
}

impl Connection {
    pub async fn open(address: SocketAddr, ids: Ids) -> Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let headers = format!(
            " HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {API_KEY}\r\n\
             content-type: application/json\r\ncontent-length: "
        );
        let public_headers = format!(" HTTP/1.1\r\nhost: {address}\r\naccept-encoding: gzip\r\n\r\n");
        Ok(Self { socket, ids, headers, public_headers, body: Vec::new(), buffer: Vec::with_capacity(2048) })
    }

    pub async fn call(&mut self, call: &Call) -> Result<Answer> {
        self.render(call)?;
        self.socket.write_all(&self.buffer).await?;
        self.buffer.clear();
        loop {
            let read = self.socket.read_buf(&mut self.buffer).await?;
            ensure!(read > 0, "the server closed the connection");
            if let Some(body) = whole_body(&self.buffer)? {
                return Ok(classify(call, self.buffer.get(9..12).unwrap_or_default(), body));
            }
        }
    }

    fn render(&mut self, call: &Call) -> std::io::Result<()> {
        let (request, body, ids) = (&mut self.buffer, &mut self.body, self.ids);
        request.clear();
        body.clear();
        request.extend_from_slice(match call {
            Call::Page(..) | Call::UnknownPage(_) => b"GET /v1/public/default/sales",
            Call::Read(..) => b"GET /v1/reservations",
            _ => b"POST /v1/reservations",
        });
        match call {
            Call::Page(sale, _) => return write!(request, "/{sale}{}", self.public_headers),
            Call::UnknownPage(number) => return write!(request, "/sale-{number}{}", self.public_headers),
            Call::Hold(hold) => hold.render(ids, body)?,
            Call::Confirm(order) => {
                write!(request, "/{}/confirm", ids.order(*order))?;
                write!(body, r#"{{"payment":"{}"}}"#, ids.payment(*order))?;
            }
            Call::Release(order) => {
                write!(request, "/{}/release", ids.order(*order))?;
                body.extend_from_slice(b"{}");
            }
            Call::Fulfil(order) | Call::Refund(order) => {
                let action = if matches!(call, Call::Fulfil(_)) { "fulfillments" } else { "refunds" };
                write!(request, "/{}/{action}", ids.order(*order))?;
                body.extend_from_slice(b"{}");
            }
            Call::Read(order, seconds) => write!(request, "/{}?wait={seconds}", ids.order(*order))?,
        }
        write!(request, "{}{}\r\n", self.headers, body.len())?;
        if let Call::Fulfil(order) | Call::Refund(order) = call {
            write!(request, "idempotency-key: {}\r\n", ids.order(*order))?;
        }
        request.extend_from_slice(b"\r\n");
        request.extend_from_slice(body);
        Ok(())
    }
}

/// The body of the response, once all of it has arrived.
fn whole_body(response: &[u8]) -> Result<Option<&[u8]>> {
    let (mut offset, mut length) = (0, None);
    for line in response.split_inclusive(|&byte| byte == b'\n') {
        offset += line.len();
        if line == b"\r\n" {
            let length: &[u8] = length.context("a response has no content-length")?;
            let length: usize = std::str::from_utf8(length.trim_ascii())?.parse()?;
            return Ok(response.get(offset..offset + length));
        }
        // hyper writes header names in lower case.
        length = length.or(line.strip_prefix(b"content-length:"));
    }
    Ok(None)
}

fn classify(call: &Call, status: &[u8], body: &[u8]) -> Answer {
    let is_granted = match call {
        Call::Page(_, page) => status == b"200" && body == &page[..],
        Call::UnknownPage(_) => status == b"404" && str::from_utf8(body).is_ok_and(|body| body.contains("not_found")),
        _ => matches!(status, b"200" | b"201" | b"202"),
    };
    if is_granted {
        return Answer::Granted;
    }
    let body = std::str::from_utf8(body).unwrap_or("a body that is not UTF-8");
    match status {
        b"409" if body.contains(r#""sold_out""#) => Answer::SoldOut,
        b"503" if body.contains(r#""busy""#) => Answer::Busy,
        _ => Answer::Unexpected(format!("{} {body}", status.escape_ascii())),
    }
}
