//! Bounds the memory that slow clients hold: bodies that are still arriving, and answers that are not yet read.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::body::{Body, HttpBody};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::FutureExt;
use http_body_util::BodyExt;

use crate::store::Error;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
/// Up to these sizes nothing is counted, so that those who use up a budget keep no ordinary request out.
const SMALL_BODY: usize = 4 * KIB;
const SMALL_ANSWER: usize = 64 * KIB;

/// What one kind of caller may hold in this process.
pub struct Budgets {
    pub max_body_bytes: usize,
    pub uploads: Budget,
    answers: Budget,
}

pub static OF_KEYS: Budgets = Budgets {
    max_body_bytes: MIB,
    uploads: Budget::new(64 * MIB, SMALL_BODY, "too many large bodies are still arriving; try again"),
    answers: Budget::new(128 * MIB, SMALL_ANSWER, "too many large answers are still unread; try again"),
};

/// Anyone can be a buyer, so tokens never draw on the backend's budgets.
pub static OF_TOKENS: Budgets = Budgets {
    max_body_bytes: 32 * KIB,
    uploads: Budget::new(8 * MIB, SMALL_BODY, "too many large bodies of buyers are still arriving; try again"),
    answers: Budget::new(32 * MIB, SMALL_ANSWER, "too many large answers to buyers are still unread; try again"),
};

pub struct Budget {
    total: usize,
    small: usize,
    refusal: &'static str,
    used: AtomicUsize,
}

impl Budget {
    const fn new(total: usize, small: usize, refusal: &'static str) -> Self {
        Self { total, small, refusal, used: AtomicUsize::new(0) }
    }

    pub fn claim(&'static self) -> Claim {
        Claim { budget: self, bytes: 0 }
    }
}

/// Bytes of a budget, which go back when it is dropped.
pub struct Claim {
    budget: &'static Budget,
    bytes: usize,
}

impl Claim {
    /// The claim that passes the total is granted, since an export may be larger than all of it.
    pub fn grow_to(&mut self, bytes: usize) -> Result<(), Error> {
        let Budget { total, small, refusal, used } = self.budget;
        if bytes > *small {
            let grown = used.try_update(Relaxed, Relaxed, |used| (used < *total).then(|| used + bytes - self.bytes));
            grown.map_err(|_| Error::refusal("busy", *refusal))?;
            self.bytes = bytes;
        }
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.budget.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}

/// An answer's bytes. The server drops them once the socket has taken the last.
struct Unread {
    bytes: Bytes,
    _claim: Claim,
}

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Budgets {
    /// Counts the answer to a read until it is sent, or puts `busy` in its place. A stream has no size here, and
    /// makes a chunk only when the last is taken.
    pub fn count_answer(&'static self, response: Response) -> Response {
        let mut claim = self.answers.claim();
        match claim.grow_to(response.body().size_hint().exact().unwrap_or(0) as usize) {
            Err(busy) => busy.into_response(),
            Ok(()) if claim.bytes == 0 => response,
            Ok(()) => {
                let (head, body) = response.into_parts();
                let Some(Ok(whole)) = body.collect().now_or_never() else {
                    return Error::internal("an answer of known size was not whole").into_response();
                };
                let unread = Unread { bytes: whole.to_bytes(), _claim: claim };
                Response::from_parts(head, Body::from(Bytes::from_owner(unread)))
            }
        }
    }
}
