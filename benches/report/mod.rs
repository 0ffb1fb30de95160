//! Prints each workload's result, and merges it into the files of earlier runs.

mod chart;
mod figure;
mod numbers;
mod section;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use figure::Figure;
pub use numbers::{grouped, millis};
pub use section::{Section, Table};

#[derive(Serialize, Deserialize)]
struct Entry {
    measured_at: chrono::DateTime<chrono::Utc>,
    machine: String,
    #[serde(flatten)]
    section: Section,
}

pub struct Report {
    dir: PathBuf,
    machine: String,
    /// Every workload's name, in the order of the report.
    order: Vec<&'static str>,
    /// The latest result of each workload, from this run or an earlier one.
    entries: BTreeMap<String, Entry>,
    measured_now: Vec<&'static str>,
}

impl Report {
    pub fn open(dir: &Path, machine: String, order: Vec<&'static str>) -> Result<Self> {
        let path = dir.join("results.json");
        let entries = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            read => serde_json::from_slice(&read?)
                .with_context(|| format!("cannot add to {}; delete it", path.display()))?,
        };
        println!("{machine}\n");
        Ok(Self { dir: dir.to_owned(), machine, order, entries, measured_now: Vec::new() })
    }

    /// Saves at once, so that an interrupted run keeps what it finished.
    pub fn add(&mut self, name: &'static str, section: Section) -> Result<()> {
        print!("{}", section.markdown(name));
        let entry = Entry { measured_at: chrono::Utc::now(), machine: self.machine.clone(), section };
        self.entries.insert(name.to_owned(), entry);
        self.measured_now.push(name);

        let sections = self.sections(self.order.iter().copied());
        let mut markdown = format!("{}\n\n{}", self.machine, summary(&sections));
        markdown.extend(sections.iter().map(|(name, one)| one.markdown(name)));
        let json = serde_json::to_string_pretty(&self.entries)?;
        std::fs::write(self.dir.join("results.json"), json + "\n")?;
        std::fs::write(self.dir.join("results.md"), markdown)?;
        std::fs::write(self.dir.join("chart.svg"), chart::draw(&sections))?;
        Ok(())
    }

    pub fn print_summary(&self) {
        if self.measured_now.len() > 1 {
            let sections = self.sections(self.measured_now.iter().copied());
            print!("{}", summary(&sections));
        }
        if !self.measured_now.is_empty() {
            let dir = self.dir.display();
            eprintln!("Saved results.json, results.md and chart.svg in {dir}");
        }
    }

    fn sections<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<(&'a str, &Section)> {
        let found = names.filter_map(|name| Some((name, &self.entries.get(name)?.section)));
        found.collect()
    }
}

fn summary(sections: &[(&str, &Section)]) -> String {
    let mut table = Table::new(&["workload", "figure", "measured"]);
    for (name, section) in sections {
        for cells in section.figures.iter().filter_map(Figure::cells) {
            table.push(std::iter::once(format!("`{name}`")).chain(cells));
        }
    }
    format!("### Summary\n\n{}", table.markdown())
}
