//! CSV, TSV and their kin.
//!
//! The `csv` crate never fails on a stray quote: it swallows the rows that follow, and their counts
//! would go missing in silence. So records are split here, with editors' line numbers.

use std::borrow::Cow;
use std::sync::Arc;

use super::header::{Candidate, SEARCHED_RECORDS};
use super::record::{Cell, Record};
use super::table::{Layout, Table};
use super::{MAX_COLUMNS, Options, ReadError, StockFile, foreign, text};

const SEPARATORS: [char; 6] = [',', ';', '\t', '|', '，', '；'];

pub(super) fn read(text: String, options: &Options) -> Result<StockFile, ReadError> {
    let source = Arc::new(text);
    // Old DOS programs end a file with Ctrl-Z.
    let text = source.trim_end_matches(['\x1A', '\0']);
    if let Some(kind) = foreign::text_kind(text) {
        return Err(foreign::refuse(kind));
    }
    let (candidate, mut records) = find_header(text, options)?;
    let header = candidate.into_header(options)?;
    let mut table = Table::new(&header, Layout::Separated(records.separator), options, source.clone());
    let mut record = Record::default();
    while let Some(outcome) = records.next_into(&mut record) {
        match outcome {
            Ok(()) => table.push(&record)?,
            Err(Fault::TooWide) => return Err(too_wide(record.line)),
            Err(Fault::Quote(line)) => table.push_unreadable(line, QUOTE_FAULT)?,
        }
    }
    table.finish()
}

const QUOTE_FAULT: &str = "a quote opens a cell here, and none closes it at a cell's end; \
    close it, and write a quote inside a cell as two";

fn too_wide(line: u32) -> ReadError {
    ReadError::TooLarge(format!("line {line} has over {MAX_COLUMNS} columns"))
}

/// The separator is the one under which a header appears. Returns the records that follow it.
fn find_header<'a>(text: &'a str, options: &Options) -> Result<(Candidate, Records<'a>), ReadError> {
    let declared = declared_separator(text);
    let mut best: Option<(Candidate, Records)> = None;
    let mut first_fault = None;
    let mut record = Record::default();
    for separator in declared.into_iter().chain(SEPARATORS) {
        let mut records = Records::new(text, separator);
        if declared.is_some() {
            records.skip_line();
        }
        for _ in 0..SEARCHED_RECORDS {
            let Some(outcome) = records.next_into(&mut record) else {
                break;
            };
            if let Err(fault) = outcome {
                first_fault.get_or_insert((fault, record.line));
                continue;
            }
            let candidate = Candidate::new(&record, options);
            if (best.as_ref()).is_none_or(|(best, _)| candidate.merit() > best.merit()) {
                best = Some((candidate, records.clone()));
            }
            let header = best.as_ref().filter(|(best, _)| best.is_header());
            if header.is_some_and(|(_, after_header)| records.line >= after_header.line) {
                break;
            }
        }
    }
    match (best, first_fault) {
        (Some(best), _) if best.0.is_header() => Ok(best),
        (_, Some((Fault::TooWide, line))) => Err(too_wide(line)),
        (Some(best), _) => Ok(best),
        (None, Some((Fault::Quote(line), _))) => Err(ReadError::at(line, QUOTE_FAULT)),
        (None, None) => Err(ReadError::at(1, "the file is empty")),
    }
}

/// Excel's `sep=;` on the first line.
fn declared_separator(text: &str) -> Option<char> {
    let first_line = text.split(['\r', '\n']).next()?.trim_matches('"');
    let (word, separator) = first_line.split_once('=')?;
    let separator = separator.chars().next().filter(|&c| c != '"')?;
    word.eq_ignore_ascii_case("sep").then_some(separator)
}

enum Fault {
    /// With the line of the opening quote.
    Quote(u32),
    TooWide,
}

#[derive(Clone)]
struct Records<'a> {
    rest: &'a str,
    line: u32,
    separator: char,
}

impl<'a> Records<'a> {
    fn new(text: &'a str, separator: char) -> Self {
        Self { rest: text, line: 1, separator }
    }

    /// Reads the next record that has a filled cell. After a fault, reading resumes on the next line.
    fn next_into(&mut self, record: &mut Record<'a>) -> Option<Result<(), Fault>> {
        while !self.rest.is_empty() {
            let outcome = self.read_cells(record);
            self.skip_line();
            if outcome.is_err() || !record.cells.is_empty() {
                return Some(outcome);
            }
        }
        None
    }

    fn read_cells(&mut self, record: &mut Record<'a>) -> Result<(), Fault> {
        record.start(self.line);
        for column in 0..MAX_COLUMNS {
            record.push(column, Cell::Text(self.read_cell()?));
            match self.rest.strip_prefix(self.separator) {
                Some(rest) => self.rest = rest,
                None => return Ok(()),
            }
        }
        Err(Fault::TooWide)
    }

    fn read_cell(&mut self) -> Result<Cow<'a, str>, Fault> {
        let ends = [self.separator, '\r', '\n'];
        let is_space = |c: char| c.is_whitespace() && !ends.contains(&c);
        if let Some(opened) = self.rest.trim_start_matches(is_space).strip_prefix('"') {
            let length = closing_quote(opened).ok_or(Fault::Quote(self.line))?;
            let inside = &opened[..length];
            let after = opened[length + 1..].trim_start_matches(is_space);
            if after.is_empty() || after.starts_with(ends) {
                self.line += text::count_line_ends(inside);
                self.rest = after;
                return Ok(match inside.contains('"') {
                    true => inside.replace("\"\"", "\"").into(),
                    false => inside.into(),
                });
            }
            // Otherwise the quotes are part of the text, as in `"Big" mug`, unless they hide a cell's end.
            if inside.contains(ends) {
                return Err(Fault::Quote(self.line));
            }
        }
        let length = self.rest.find(ends).unwrap_or(self.rest.len());
        let (cell, rest) = self.rest.split_at(length);
        self.rest = rest;
        Ok(cell.into())
    }

    fn skip_line(&mut self) {
        let end = self.rest.find(['\r', '\n']).unwrap_or(self.rest.len());
        let rest = &self.rest[end..];
        let rest = rest.strip_prefix('\r').unwrap_or(rest);
        self.rest = rest.strip_prefix('\n').unwrap_or(rest);
        self.line += 1;
    }
}

/// The position of the first quote that is not one of a pair.
fn closing_quote(opened: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let quote = from + opened[from..].find('"')?;
        if !opened[quote + 1..].starts_with('"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}
