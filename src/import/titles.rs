//! Shopify writes a product's title on its first row alone. The rows of its variants share the handle.

use std::collections::HashMap;

use super::rows::{Rows, Span};

#[derive(Default)]
pub(super) struct Titles {
    by_handle: HashMap<Box<str>, Span>,
    /// Rows by index. In a file that has been sorted, their product's title may be yet to come.
    untitled: Vec<(usize, Span)>,
}

impl Titles {
    pub fn note_title(&mut self, handle: &str, title: impl FnOnce() -> Span) {
        self.by_handle.entry(handle.into()).or_insert_with(title);
    }

    pub fn note_untitled(&mut self, index: usize, handle: Span) {
        self.untitled.push((index, handle));
    }

    pub fn fill_in(self, rows: &mut Rows) {
        for (index, handle) in self.untitled {
            if let Some(&title) = rows.text(handle).and_then(|handle| self.by_handle.get(handle)) {
                rows.packed[index].name = title;
            }
        }
    }
}
