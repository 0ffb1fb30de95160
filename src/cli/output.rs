//! What commands print.

use std::io::{self, Write};
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

#[derive(Args)]
pub struct JsonArg {
    /// Print the result, or the error, as one line of JSON
    #[arg(long)]
    pub json: bool,
}

impl JsonArg {
    pub fn either(&self, result: &Value, for_people: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        if self.json { json(result) } else { for_people() }
    }

    pub fn say(&self, result: &Value, line: &str) -> io::Result<()> {
        self.either(result, || print(&format!("{line}\n")))
    }

    pub fn list(&self, rows: &[Value], columns: &[&str]) -> io::Result<()> {
        self.either(&serde_json::json!({"data": rows}), || table(rows, columns))
    }
}

pub fn json(value: &Value) -> io::Result<()> {
    print(&format!("{value}\n"))
}

/// A reader that has gone, as after `| head`, is no error.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub fn print(text: &str) -> io::Result<()> {
    write(text.as_bytes())
}

/// A line for people, on stderr. If that cannot be written, there is nowhere to say so.
pub fn remark(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// A value as a cell. Users' text cannot steer the terminal.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.replace(char::is_control, " "),
        other => other.to_string(),
    }
}

/// The named fields of JSON rows, in aligned columns.
pub fn table(rows: &[Value], columns: &[&str]) -> io::Result<()> {
    let mut lines: Vec<Vec<String>> = vec![columns.iter().map(|column| column.to_uppercase()).collect()];
    lines.extend(rows.iter().map(|row| columns.iter().map(|column| cell(&row[column])).collect()));
    let widths: Vec<usize> = (0..columns.len())
        .map(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0))
        .collect();
    let mut text = String::new();
    for line in lines {
        let cells: Vec<String> = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        text += cells.join("  ").trim_end();
        text.push('\n');
    }
    print(&text)
}

/// A spinner with the time taken, on a terminal only. It clears itself when dropped.
pub fn progress(message: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
