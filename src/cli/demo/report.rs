//! Judges a sale from the answers that its buyers got, and says how it went.

use std::collections::BTreeMap;

use indicatif::HumanCount;
use serde::Serialize;

use super::crowd;
use super::plan::{Figures, Plan};
use super::stage::Record;
use super::turns::Turns;

/// How many winners or findings are named.
const NAMED: usize = 3;

#[derive(Serialize)]
pub struct Verdict {
    units: u64,
    paid: u64,
    winners: u64,
    oversold: u64,
    /// Units left although a buyer who would have paid went without.
    undersold: u64,
    over_limit: u64,
    figures_agree: bool,
    line_was_fair: bool,
}

/// The whole result, as `--json` prints it.
#[derive(Default, Serialize)]
pub struct Summary {
    pub ok: bool,
    pub shop: String,
    pub earmark: Option<Verdict>,
    /// With `--compare`.
    pub read_then_write: Option<Verdict>,
    pub findings: Vec<String>,
}

impl Verdict {
    pub fn new(plan: &Plan, record: &Record) -> Self {
        let line_was_fair = record.turns.as_ref().is_none_or(Turns::were_fair);
        Self { line_was_fair, ..Self::judge(plan.units.into(), plan.demand() as u64, &record.paid, record.figures) }
    }

    fn judge(units: u64, demand: u64, purchases: &[u32], figures: Figures) -> Self {
        let mut bought = BTreeMap::<u32, u32>::new();
        purchases.iter().for_each(|&buyer| *bought.entry(buyer).or_default() += 1);
        let paid = purchases.len() as u64;
        Self {
            units,
            paid,
            winners: bought.len() as u64,
            oversold: paid.saturating_sub(units),
            undersold: demand.saturating_sub(paid),
            over_limit: bought.values().filter(|&&units| units > 1).count() as u64,
            figures_agree: figures == Figures { available: units as i64 - paid as i64, held: 0, sold: paid as i64 },
            line_was_fair: true,
        }
    }

    pub fn is_right(&self, findings: &[String]) -> bool {
        self.oversold + self.undersold + self.over_limit == 0
            && self.figures_agree
            && self.line_was_fair
            && findings.is_empty()
    }

    fn lines(&self) -> String {
        let unwanted = self.paid < self.units && self.undersold == 0;
        let note = if unwanted { " (nobody else was willing to pay)" } else { "" };
        line("paid for", format!("{} of {}{note}", number(self.paid), number(self.units)))
            + &line("oversold", number(self.oversold))
            + &line("undersold", number(self.undersold))
            + &line("over the limit", number(self.over_limit))
    }
}

pub fn of_naive(verdict: &Verdict) -> String {
    let mut text = verdict.lines();
    if verdict.oversold == 0 {
        text += "  It did not oversell this time: that takes buyers who race for too few units.\n";
    }
    text
}

pub fn of_earmark(verdict: &Verdict, record: &Record, findings: &[String]) -> String {
    let first: Vec<String> = record.paid.iter().take(NAMED).map(|&buyer| crowd::name(buyer)).collect();
    let winners = match verdict.winners {
        0 => "0".to_owned(),
        count => format!("{} (first: {})", number(count), first.join(", ")),
    };
    let Figures { available, held, sold } = record.figures;
    let agreement = match (verdict.figures_agree, held) {
        (true, _) => "as the buyers were told",
        (false, 0) => "NOT what the buyers were told",
        (false, _) => "but every hold should have expired: are the server's workers running?",
    };
    let [available, held, sold] = [available, held, sold].map(signed);
    [
        line("reserve", outcomes(&record.reserves)),
        line("confirm", outcomes(&record.confirms)),
        record.turns.as_ref().map_or_else(|| line("unpaid holds", number(record.unpaid)), of_turns),
        speed(record),
        line("winners", winners),
        verdict.lines(),
        line("sale's figures", format!("{sold} sold, {held} held, {available} available, {agreement}")),
        of_audit(findings),
        if verdict.is_right(findings) { "\nEvery check passed.\n" } else { "\nA check FAILED.\n" }.to_owned(),
    ]
    .concat()
}

pub fn of_audit(findings: &[String]) -> String {
    let outcome = match findings.len() {
        0 => "no findings".to_owned(),
        count => format!("FAILED, findings: {count}; {}", findings[..count.min(NAMED)].join("; ")),
    };
    line("audit", outcome)
}

fn of_turns(turns: &Turns) -> String {
    let [let_go, expired] = [turns.let_go, turns.expired].map(number);
    let cause = match turns.rejected_otherwise {
        0 => "once all was sold".to_owned(),
        count => format!("but {} of them NOT because all was sold", number(count)),
    };
    let rejected = if turns.rejected == 0 { "0".to_owned() } else { format!("{}, {cause}", number(turns.rejected)) };
    line("served", number(turns.served))
        + &line(
            "unpaid holds",
            format!("{} ({let_go} let go, {expired} expired)", number(turns.let_go + turns.expired)),
        )
        + &line("out of turn", number(turns.out_of_turn))
        + &line("rejected", rejected)
}

fn speed(record: &Record) -> String {
    let (latencies, seconds) = (&record.latencies_micros, record.rush.as_secs_f64());
    let millis = |percent: usize| {
        let rank = (latencies.len() * percent).div_ceil(100);
        latencies.get(rank.saturating_sub(1)).map_or(0.0, |&micros| f64::from(micros) / 1000.0)
    };
    let (requests, rate) = (number(latencies.len() as u64), number((latencies.len() as f64 / seconds) as u64));
    let build = if cfg!(debug_assertions) { "; this is a debug build" } else { "" };
    line("rate", format!("{rate} requests a second ({requests} in {seconds:.1} s{build})"))
        + &line("latency", format!("p50 {:.1} ms, p99 {:.1} ms", millis(50), millis(99)))
}

/// The successes first.
fn outcomes(counts: &BTreeMap<&str, u64>) -> String {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(outcome, _)| (!matches!(**outcome, "held" | "queued" | "confirmed"), **outcome != "replayed"));
    let parts: Vec<String> = counts.iter().map(|(outcome, count)| format!("{} {outcome}", number(**count))).collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}

pub fn line(label: &str, value: String) -> String {
    format!("  {label:16}{value}\n")
}

pub fn number(count: u64) -> String {
    HumanCount(count).to_string()
}

fn signed(figure: i64) -> String {
    u64::try_from(figure).map_or_else(|_| figure.to_string(), number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_fails_the_verdict() {
        let judge = |demand, purchases: &[u32], available, held, sold| {
            let verdict = Verdict::judge(2, demand, purchases, Figures { available, held, sold });
            ([verdict.oversold, verdict.undersold, verdict.over_limit], verdict.is_right(&[]))
        };
        assert_eq!(judge(2, &[1, 2], 0, 0, 2), ([0, 0, 0], true));
        assert_eq!(judge(1, &[1], 1, 0, 1), ([0, 0, 0], true), "a unit that nobody wants");
        assert_eq!(judge(2, &[1, 2, 3], -1, 0, 3), ([1, 0, 0], false));
        assert_eq!(judge(2, &[1], 1, 0, 1), ([0, 1, 0], false));
        assert_eq!(judge(2, &[1, 1], 0, 0, 2), ([0, 0, 1], false));
        assert_eq!(judge(2, &[1, 2], 1, 0, 1), ([0, 0, 0], false), "a purchase that the sale forgot");
        assert_eq!(judge(1, &[1], 0, 1, 1), ([0, 0, 0], false), "a hold that never expired");
    }
}
