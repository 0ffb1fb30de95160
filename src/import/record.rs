//! One line of a text file or row of a sheet, before any meaning is given to it.

use std::borrow::Cow;

use super::text;

/// Completes a sentence about a `Cell::Uncalculated`.
pub(super) const UNCALCULATED: &str = "is a formula that the program which saved the workbook did not calculate; \
    recalculate and save it in a spreadsheet, or write the value itself";

#[derive(Debug)]
pub(super) enum Cell<'a> {
    Text(Cow<'a, str>),
    /// From a cell formatted as Text, which a spreadsheet never rewrites.
    Verbatim(Cow<'a, str>),
    Number(f64, NumberStyle),
    /// A date, a truth value or a formula's error; holds words for it, such as "a date".
    Other(Cow<'static, str>),
    /// A value, and the number format that shows it as something else: `"TS-"0000` shows 17 as TS-0017.
    Decorated(Box<Cell<'a>>, String),
    /// A formula whose saved result, if it has one, says nothing.
    Uncalculated,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum NumberStyle {
    Plain,
    /// A format such as `0000`, which shows 17 as 0017.
    ZeroPadded(usize),
    Scientific,
}

impl Cell<'_> {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Verbatim(text) => Some(text::trim(text)),
            Self::Decorated(value, _) => value.text(),
            Self::Number(..) | Self::Other(_) | Self::Uncalculated => None,
        }
    }

    /// The text, or a number's digits.
    pub fn written(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Number(number, _) => Some(number.to_string().into()),
            other => other.text().map(Cow::from),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Record<'a> {
    pub line: u32,
    /// Filled cells only, by ascending column, so that a far-off cell costs no more than a near one.
    pub cells: Vec<(usize, Cell<'a>)>,
    /// The number of columns, blank ones included.
    pub width: usize,
}

impl<'a> Record<'a> {
    pub fn start(&mut self, line: u32) {
        self.line = line;
        self.cells.clear();
        self.width = 0;
    }

    pub fn push(&mut self, column: usize, cell: Cell<'a>) {
        self.width = column + 1;
        if cell.text() != Some("") {
            self.cells.push((column, cell));
        }
    }

    pub fn cell(&self, column: usize) -> Option<&Cell<'a>> {
        let index = self.cells.binary_search_by_key(&column, |cell| cell.0);
        Some(&self.cells[index.ok()?].1)
    }

    pub fn text(&self, column: usize) -> Option<&str> {
        self.cell(column)?.text()
    }
}
