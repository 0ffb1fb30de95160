//! Reads the table of docs/limits.md.

const PAGE: &str = include_str!("../../docs/limits.md");

pub struct Row {
    pub limit: &'static str,
    /// Without a † after its name.
    pub is_reached: bool,
    pub value: &'static str,
    past_it: &'static str,
    pub flag: &'static str,
}

pub fn rows() -> impl Iterator<Item = Row> {
    let lines = PAGE.lines().filter(|line| line.starts_with('|') && !line.starts_with("| **")).skip(2);
    lines.map(|line| {
        let cells: Vec<&str> = line.trim_matches('|').split('|').map(str::trim).collect();
        let [limit, value, past_it, flag] = cells.try_into().expect(line);
        Row { limit: limit.trim_end_matches(" †"), is_reached: !limit.ends_with('†'), value, past_it, flag }
    })
}

pub fn row(limit: &str) -> Row {
    rows().find(|row| row.limit == limit).unwrap_or_else(|| panic!("docs/limits.md has no row for: {limit}"))
}

/// The numbers in a text, up to any remark in brackets.
pub fn figures(text: &str) -> Vec<i64> {
    let text = text.split('(').next().unwrap().replace(',', "").replace('−', "-");
    text.split([' ', '/']).filter_map(|word| word.parse().ok()).collect()
}

/// The first thing in backticks.
pub fn quoted(text: &str) -> &str {
    text.split('`').nth(1).unwrap_or_else(|| panic!("nothing is quoted in: {text}"))
}

impl Row {
    /// Where the value is a range.
    pub fn least(&self) -> Option<i64> {
        self.value.contains(" to ").then(|| figures(self.value)[0])
    }

    /// A size is in bytes.
    pub fn most(&self) -> i64 {
        let unit = [("KiB", 1 << 10), ("MiB", 1 << 20)].into_iter().find(|(unit, _)| self.value.contains(unit));
        figures(self.value).last().expect(self.limit) * unit.map_or(1, |(_, bytes)| bytes)
    }

    pub fn code(&self) -> &str {
        quoted(self.past_it)
    }

    pub fn status(&self) -> i64 {
        figures(self.past_it)[0]
    }
}
