//! A file's rows, packed: a million of them take little more room than the file.

use std::sync::Arc;

use chrono::{DateTime, Utc};

/// A count of one item at one location. No two rows of a file share both, and rows of the same
/// item never disagree on its name or threshold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Row<'a> {
    pub line: u32,
    pub sku: &'a str,
    pub name: Option<&'a str>,
    pub location: Option<&'a str>,
    pub on_hand: i64,
    pub low_stock_threshold: Option<i64>,
    pub exported_at: Option<DateTime<Utc>>,
}

/// A piece of the rows' text. An empty one stands for none.
#[derive(Debug, Clone, Copy, Default)]
#[repr(Rust, packed(2))]
pub(super) struct Span {
    start: usize,
    bytes: u16,
}

impl Span {
    pub fn is_empty(self) -> bool {
        self.bytes == 0
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct PackedRow {
    pub line: u32,
    pub sku: Span,
    pub name: Span,
    pub location: Span,
    pub on_hand: u32,
    pub low_stock_threshold: Option<u32>,
    pub exported_at: Option<DateTime<Utc>>,
}

#[derive(Debug)]
pub struct Rows {
    /// The whole of a text file, in which most values stand as they are.
    source: Arc<String>,
    /// The other values. Spans count on from the end of the source.
    rewritten: String,
    pub(super) packed: Vec<PackedRow>,
}

impl Rows {
    pub(super) fn new(source: Arc<String>) -> Self {
        Self { source, rewritten: String::new(), packed: Vec::new() }
    }

    /// The text is a valid name, and so it is short.
    pub(super) fn keep(&mut self, text: &str) -> Span {
        let mut start = text.as_ptr().addr().wrapping_sub(self.source.as_ptr().addr());
        if start >= self.source.len() {
            start = self.source.len() + self.rewritten.len();
            self.rewritten.push_str(text);
        }
        Span { start, bytes: text.len() as u16 }
    }

    pub(super) fn text(&self, span: Span) -> Option<&str> {
        if span.is_empty() {
            return None;
        }
        let rest = match span.start.checked_sub(self.source.len()) {
            None => &self.source[span.start..],
            Some(start) => &self.rewritten[start..],
        };
        Some(&rest[..span.bytes.into()])
    }

    pub fn get(&self, index: usize) -> Row<'_> {
        let row = &self.packed[index];
        Row {
            line: row.line,
            sku: self.text(row.sku).unwrap_or_default(),
            name: self.text(row.name),
            location: self.text(row.location),
            on_hand: row.on_hand.into(),
            low_stock_threshold: row.low_stock_threshold.map(i64::from),
            exported_at: row.exported_at,
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.packed.len()).map(|index| self.get(index))
    }
}
