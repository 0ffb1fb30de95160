//! Gathers a file's errors in bounded memory.

use super::{MAX_LISTED_ERRORS, ReadError, Remark};

/// Keeps the errors of the earliest lines, and counts the rest.
#[derive(Default)]
pub(super) struct Errors {
    earliest: Vec<Remark>,
    count: usize,
}

impl Errors {
    pub fn push(&mut self, line: u32, detail: String) {
        self.count += 1;
        self.earliest.push(Remark { line, detail });
        if self.earliest.len() > 2 * MAX_LISTED_ERRORS {
            self.drop_latest();
        }
    }

    fn drop_latest(&mut self) {
        self.earliest.sort_by_key(|error| error.line);
        self.earliest.truncate(MAX_LISTED_ERRORS + 1);
    }

    pub fn into_result(mut self) -> Result<(), ReadError> {
        if self.count == 0 {
            return Ok(());
        }
        self.drop_latest();
        if let Some(first_unlisted) = self.earliest.get_mut(MAX_LISTED_ERRORS) {
            let unlisted = self.count - MAX_LISTED_ERRORS;
            first_unlisted.detail = format!("errors not listed, from this line on: {unlisted}");
        }
        Err(ReadError::Invalid(self.earliest))
    }
}
