//! Draws each workload's rates as bars: the median, with a line across the range of the rounds.

use super::numbers::grouped;
use super::section::Section;
use crate::sample::Series;

const WIDTH: f64 = 780.0;
const BARS_START: f64 = 250.0;
const LONGEST_BAR: f64 = 450.0;
const ROW: f64 = 22.0;

pub fn draw(sections: &[(&str, &Section)]) -> String {
    let mut body = String::new();
    let mut y = 0.0;
    for (_, section) in sections.iter().filter(|(_, one)| !one.rates.is_empty()) {
        y += ROW * 1.5;
        let title = escape(&section.title);
        body += &format!(r#"<text x="16" y="{y}" font-weight="bold">{title}</text>"#);
        body.push('\n');
        let rate = |series: &Series| series.spread(|round| round.per_second);
        let mut rates: Vec<_> = section.rates.iter().map(|one| (one, rate(one))).collect();
        rates.sort_by(|(_, a), (_, b)| b.median.total_cmp(&a.median));
        let highest = rates.iter().map(|(_, rate)| rate.high).fold(1.0, f64::max);
        let x = |rate: f64| (BARS_START + rate / highest * LONGEST_BAR).round();
        for (series, rate) in rates {
            y += ROW;
            let is_earmark = series.label.starts_with("Earmark");
            let fill = if is_earmark { "#e8590c" } else { "#adb5bd" };
            let (label, figure) = (escape(&series.label), grouped(rate.median));
            let (low, high, length) = (x(rate.low), x(rate.high), x(rate.median) - BARS_START);
            let (top, middle) = (y - 12.0, y - 4.0);
            body += &format!(
                r##"<text x="{BARS_START}" dx="-8" y="{y}" text-anchor="end">{label}</text>
<rect x="{BARS_START}" y="{top}" width="{length}" height="16" fill="{fill}"/>
<path d="M{low} {middle}H{high}" stroke="#212529"/>
<text x="{high}" dx="6" y="{y}">{figure}</text>
"##
            );
        }
    }
    let (footer, height) = (y + ROW * 1.5, y + ROW * 2.25);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="sans-serif" font-size="13" fill="#212529">
<title>Requests a second, by workload and design</title>
<rect width="100%" height="100%" fill="#fff"/>
{body}<text x="16" y="{footer}" fill="#495057">Requests a second: the median, and the range of the rounds. Each workload has its own scale.</text>
</svg>
"##
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
