//! W3C Trace Context. Earmark records no spans of its own, so it hands a context on as it came.

use std::ops::Range;

use sha2::{Digest, Sha256};

pub const HEADER: &str = "traceparent";

const LENGTH: usize = 55;
const VERSION: Range<usize> = 0..2;
const TRACE_ID: Range<usize> = 3..35;
const PARENT_ID: Range<usize> = 36..52;
const FLAGS: Range<usize> = 53..LENGTH;

tokio::task_local! {
    static CURRENT: Option<TraceParent>;
}

/// Runs a request's handler, within which `current` has its header.
pub fn within<F: Future>(trace: Option<TraceParent>, handler: F) -> impl Future<Output = F::Output> {
    CURRENT.scope(trace, handler)
}

pub fn current() -> Option<TraceParent> {
    CURRENT.try_with(|trace| *trace).ok().flatten()
}

/// A valid `traceparent`, of version 00.
#[derive(Clone, Copy)]
pub struct TraceParent([u8; LENGTH]);

impl TraceParent {
    /// A later version may have further fields, which are left out.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (known, rest) = text.split_first_chunk::<LENGTH>()?;
        let is_hex = |field: Range<usize>| known[field].iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        let is_set = |field: Range<usize>| known[field].iter().any(|&byte| byte != b'0');
        let is_valid = [VERSION, TRACE_ID, PARENT_ID, FLAGS].into_iter().all(is_hex)
            && [VERSION.end, TRACE_ID.end, PARENT_ID.end].iter().all(|&place| known[place] == b'-')
            && is_set(TRACE_ID)
            && is_set(PARENT_ID)
            && known[VERSION] != *b"ff"
            && (rest.is_empty() || (is_set(VERSION) && rest[0] == b'-'));
        let mut parent = *known;
        parent[VERSION].fill(b'0');
        is_valid.then_some(Self(parent))
    }

    /// A trace that follows from a name, so that every process and every try arrives at the same.
    /// It is marked as sampled, since tracers commonly drop what descends from one that is not.
    pub fn named(name: &str) -> Self {
        let digits = hex::encode(Sha256::digest(name));
        let mut parent = [0; LENGTH];
        parent.copy_from_slice(format!("00-{}-{}-01", &digits[..32], &digits[32..48]).as_bytes());
        Self(parent)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    pub fn trace_id(&self) -> &str {
        &self.as_str()[TRACE_ID]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "00-5c1e0f7a9b3d4e6f8a2b1c0d9e8f7a6b-1f2e3d4c5b6a7988-01";

    #[test]
    fn only_a_well_formed_header_is_taken() {
        let read = |text: &str| TraceParent::parse(text.as_bytes()).map(|parent| parent.as_str().to_owned());
        let later = GOOD.replacen("00", "07", 1);
        for text in [GOOD, &later, &format!("{later}-more")] {
            assert_eq!(read(text).as_deref(), Some(GOOD), "{text}");
        }
        for text in [
            "",
            &GOOD[1..],
            &GOOD.to_uppercase(),
            &format!("{GOOD}-more"),
            &format!("{later}more"),
            &GOOD.replacen("00", "ff", 1),
            &GOOD.replace('-', "_"),
            &GOOD.replace("5c", "é"),
            &GOOD.replace(&GOOD[TRACE_ID], &"0".repeat(32)),
            &GOOD.replace(&GOOD[PARENT_ID], &"0".repeat(16)),
        ] {
            assert_eq!(read(text), None, "{text}");
        }
        assert!(read(TraceParent::named("an event").as_str()).is_some());
    }
}
