//! What a demo is to play, and the figures that it is judged by.

use std::io::{self, Write};

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::crowd::Crowd;
use crate::cli::output;

pub struct Plan {
    pub crowd: Crowd,
    pub units: u32,
    pub connections: usize,
    pub interrupt: CancellationToken,
    /// Standard output is kept for a line of JSON.
    pub ends_in_json: bool,
}

impl Plan {
    /// Tells people how it goes.
    pub fn say(&self, text: &str) -> io::Result<()> {
        if self.ends_in_json { io::stderr().write_all(text.as_bytes()) } else { output::print(text) }
    }

    /// The units that a faultless seller sells to this crowd.
    pub fn demand(&self) -> usize {
        self.crowd.payers().take(self.units as usize).count()
    }
}

/// The seller's own account of the sale.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub struct Figures {
    pub available: i64,
    pub held: i64,
    pub sold: i64,
}
