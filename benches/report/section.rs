//! One workload's result, and its Markdown.

use serde::{Deserialize, Serialize};

use super::figure::Figure;
use super::numbers::{grouped, millis, ranged};
use crate::sample::{Sample, Series, Spread};

#[derive(Default, Serialize, Deserialize)]
pub struct Section {
    pub title: String,
    /// What was done, in a sentence or two.
    pub method: String,
    /// The command that measured it. A report may be merged from several.
    pub command: String,
    /// Rates, which are tabled and charted. The first is compared with the rest.
    pub rates: Vec<Series>,
    /// Any other figures.
    pub table: Table,
    pub figures: Vec<Figure>,
}

impl Section {
    pub(super) fn markdown(&self, name: &str) -> String {
        let mut figures = Table::new(&["figure", "measured"]);
        self.figures.iter().filter_map(Figure::cells).for_each(|cells| figures.push(cells));
        let tables = [&self.rate_table(), &self.table, &figures].map(Table::markdown);
        let Self { title, method, command, .. } = self;
        format!("### {title} (`{name}`)\n\n{method}\n\n{}From `{command}`.\n\n", tables.concat())
    }

    fn rate_table(&self) -> Table {
        let Some(first) = self.rates.first() else {
            return Table::default();
        };
        let versus = format!("{} ÷ this", first.label);
        let columns = ["", "pool", "a second", "p50", "p99", "server CPU", "store CPU", "`busy`", &versus];
        let mut table = Table::new(&columns);
        for (place, series) in self.rates.iter().enumerate() {
            let busy: u64 = series.rounds.iter().map(|round| round.busy).sum();
            let ratio = ranged(first.over(series), "×", |ratio| format!("{ratio:.2}"));
            let cpu = |side: fn(&Sample) -> Option<f64>| {
                let micros = Spread::of_all(series.rounds.iter().map(side)).filter(|micros| micros.high > 0.0);
                micros.map_or(String::new(), |micros| format!("{} µs", grouped(micros.median)))
            };
            table.push([
                series.label.clone(),
                series.pool.map_or(String::new(), |pool| pool.to_string()),
                ranged(series.spread(|round| round.per_second), "", grouped),
                millis(series.spread(|round| round.p50_ms).median),
                millis(series.spread(|round| round.p99_ms).median),
                cpu(|round| round.server_micros),
                cpu(|round| round.store_micros),
                Some(grouped(busy as f64)).filter(|_| busy > 0).unwrap_or_default(),
                if place > 0 { ratio } else { String::new() },
            ]);
        }
        table
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(columns: &[&str]) -> Self {
        Self { columns: columns.iter().map(|&column| column.to_owned()).collect(), rows: Vec::new() }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Padded, to read well in a terminal too. A column with nothing in it is left out.
    pub(super) fn markdown(&self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let mut lines = vec![String::from("|"); self.rows.len() + 2];
        for (place, heading) in self.columns.iter().enumerate() {
            let cells = self.rows.iter().map(|row| &row[place]);
            let width = cells.clone().map(|cell| cell.chars().count()).max();
            let Some(width @ 1..) = width else { continue };
            let width = width.max(heading.chars().count());
            let rule = "-".repeat(width);
            for (line, cell) in lines.iter_mut().zip([heading, &rule].into_iter().chain(cells)) {
                line.push_str(&format!(" {cell:width$} |"));
            }
        }
        lines.join("\n") + "\n\n"
    }
}
