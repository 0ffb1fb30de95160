//! A read that is dropped in mid-query costs a database connection, and browsers hang up all the
//! time. So a buyer's read goes on for a moment without its caller.

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

use crate::store::LOCK_TIMEOUT;

struct Unfinished<T: Send + 'static>(Option<BoxFuture<'static, T>>);

pub async fn linger<T: Send + 'static>(read: impl Future<Output = T> + Send + 'static) -> T {
    let mut unfinished = Unfinished(None);
    let answer = unfinished.0.insert(Box::pin(read)).await;
    unfinished.0 = None;
    answer
}

impl<T: Send + 'static> Drop for Unfinished<T> {
    fn drop(&mut self) {
        if let (Some(read), Ok(runtime), false) = (self.0.take(), Handle::try_current(), std::thread::panicking()) {
            runtime.spawn(async move { drop(tokio::time::timeout(LOCK_TIMEOUT, read).await) });
        }
    }
}
