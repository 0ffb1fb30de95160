//! Cancels a statement as libpq does: by a connection that stays open until the server closes it.
//!
//! The driver's own way hangs up at once. PgBouncer 1.18 then drops the request, or exits.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use anyhow::Result;
use futures_util::TryFutureExt;
use futures_util::future::{MapOk, join_all};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio_postgres::CancelToken;
use tokio_postgres::config::Host;
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};

use crate::db::target::Target;

/// The driver does not say which address it reached, so each is asked. The others know no such session.
pub async fn cancel(target: &Target, token: &CancelToken) {
    join_all((0..target.config().get_hosts().len()).map(|index| ask_host(target, token, index))).await;
}

async fn ask_host(target: &Target, token: &CancelToken, index: usize) -> Result<()> {
    let config = target.config();
    let port = config.get_ports().get(index).or(config.get_ports().first()).copied().unwrap_or(5432);
    let name = match &config.get_hosts()[index] {
        Host::Tcp(name) => name.as_str(),
        Host::Unix(folder) => {
            let socket = UnixStream::connect(folder.join(format!(".s.PGSQL.{port}"))).await?;
            return ask(target, token, "localhost", socket).await;
        }
    };
    let addresses: Vec<_> = match config.get_hostaddrs().get(index) {
        Some(&address) => vec![(address, port).into()],
        None => lookup_host((name, port)).await?.collect(),
    };
    let ask_at = |address| async move { ask(target, token, name, TcpStream::connect(address).await?).await };
    join_all(addresses.into_iter().map(ask_at)).await;
    Ok(())
}

async fn ask<S>(target: &Target, token: &CancelToken, name: &str, socket: S) -> Result<()>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let tls = MakeTlsConnect::<UntilClosed<S>>::make_tls_connect(&mut target.tls(), name)?;
    Ok(token.cancel_query_raw(UntilClosed(socket), UntilClosed(tls)).await?)
}

/// A stream whose shutdown waits for the other side's, or the TLS connector that makes one.
struct UntilClosed<T>(T);

impl<S: AsyncRead + Unpin> AsyncRead for UntilClosed<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for UntilClosed<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        // A cancel request has no answer, so any outcome of the read is the end.
        let _ = ready!(self.poll_read(context, &mut ReadBuf::new(&mut [0])));
        Poll::Ready(Ok(()))
    }
}

impl<S: TlsStream + Unpin> TlsStream for UntilClosed<S> {
    fn channel_binding(&self) -> ChannelBinding {
        self.0.channel_binding()
    }
}

impl<S, T: TlsConnect<S>> TlsConnect<S> for UntilClosed<T> {
    type Stream = UntilClosed<T::Stream>;
    type Error = T::Error;
    type Future = MapOk<T::Future, fn(T::Stream) -> Self::Stream>;

    fn connect(self, socket: S) -> Self::Future {
        self.0.connect(socket).map_ok(UntilClosed as fn(_) -> _)
    }
}
