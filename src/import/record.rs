//! One line of a text file or row of a sheet, before any meaning is given to it.

use std::borrow::Cow;

use super::text;

#[derive(Debug)]
pub(super) enum Cell<'a> {
    Text(Cow<'a, str>),
    /// From a cell formatted as Text, which a spreadsheet never rewrites.
    Verbatim(Cow<'a, str>),
    Number(f64, NumberStyle),
    /// A date, a truth value or a formula's error; holds words for it, such as "a date".
    Other(Cow<'static, str>),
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
            Self::Number(..) | Self::Other(_) => None,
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
