//! What a connection is waiting for its client to do. Its own task writes this, and `Connections` reads it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    /// To begin another request.
    Idle,
    /// To finish a request's line and headers.
    Head,
    /// To send more of a body.
    Body,
    /// To read what it has been sent.
    Send,
}

/// A moment, in milliseconds.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub struct Moment(u64);

impl Moment {
    pub fn now() -> Self {
        Self(EPOCH.elapsed().as_millis() as u64)
    }

    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

/// A wait and its beginning, or none, in one word.
#[derive(Default)]
struct Slot(AtomicU64);

impl Slot {
    fn begin(&self, wait: Wait) {
        self.0.store(Moment::now().0 << 3 | (wait as u64 + 1), Relaxed);
    }

    fn clear(&self) {
        self.0.store(0, Relaxed);
    }

    fn get(&self) -> Option<(Wait, Moment)> {
        let word = self.0.load(Relaxed);
        let wait = [Wait::Idle, Wait::Head, Wait::Body, Wait::Send][(word & 7).checked_sub(1)? as usize];
        Some((wait, Moment(word >> 3)))
    }

    fn wait(&self) -> Option<Wait> {
        self.get().map(|(wait, _)| wait)
    }
}

#[derive(Default)]
pub struct Activity {
    inward: Slot,
    outward: Slot,
}

impl Activity {
    pub fn of_new_connection() -> Self {
        let activity = Self::default();
        activity.inward.begin(Wait::Head);
        activity
    }

    /// None while the client is the one who waits, as in a long poll or a quiet stream.
    pub fn waiting(&self) -> Option<(Wait, Moment)> {
        self.outward.get().or_else(|| self.inward.get())
    }

    pub fn is_answering(&self) -> bool {
        self.inward.wait().is_none()
    }

    pub fn request_began(&self) {
        self.inward.clear();
    }

    pub fn answer_ended(&self) {
        self.inward.begin(Wait::Idle);
    }

    /// More of a head does not restart its clock, or a byte now and then would keep a connection.
    pub fn note_read(&self, is_ready: bool) {
        match (self.inward.wait(), is_ready) {
            (Some(Wait::Idle), true) => self.inward.begin(Wait::Head),
            (Some(Wait::Body), true) => self.inward.clear(),
            (None, false) => self.inward.begin(Wait::Body),
            _ => {}
        }
    }

    pub fn note_write(&self, is_ready: bool) {
        match (self.outward.wait(), is_ready) {
            (None, false) => self.outward.begin(Wait::Send),
            (Some(_), true) => {
                self.outward.clear();
                // The time that a long answer took to send was not idleness.
                if self.inward.wait() == Some(Wait::Idle) {
                    self.answer_ended();
                }
            }
            _ => {}
        }
    }
}
