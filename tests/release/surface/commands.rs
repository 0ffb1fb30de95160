//! Commands, flags and variables, from `--help`.

use super::{Lines, source};
use crate::release::in_checkout;
use crate::release::site::succeeds;
use crate::support::Process;

pub async fn lines() -> Lines {
    let (mut lines, mut paths) = (Lines::new(), vec![String::new()]);
    while let Some(path) = paths.pop() {
        let help = succeeds(Process::bare_command().args(path.split_whitespace()).arg("--help")).await;
        let help = help.split("Examples:").next().unwrap();
        let command = format!("command earmark{path}");

        let members = help.split_once("Commands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
        let names = members.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        paths.extend(names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{path} {name}")));

        let usage = help.lines().find(|line| line.starts_with("Usage:")).unwrap();
        let mut place = 0;
        let mut words = usage.split(' ').filter(|word| !word.contains("OPTIONS") && !word.contains("COMMAND"));
        while let Some(word) = words.next() {
            if word.starts_with("--") {
                lines.insert(format!("{command} requires {word}"));
                words.next();
            } else if word.starts_with(['<', '[']) {
                place += 1;
                lines.insert(format!("{command} takes argument {place}"));
                lines.extend(word.starts_with('<').then(|| format!("{command} requires argument {place}")));
            }
        }
        // Every command repeats the flags of the whole program.
        let own = flags(help).into_iter().filter(|flag| !lines.contains(&format!("command earmark takes {flag}")));
        lines.extend(own.map(|flag| format!("{command} takes {flag}")).collect::<Vec<_>>());
        lines.insert(command);
    }

    // Some variables have no flag.
    let text = source(&in_checkout("src/db"));
    let is_name =
        |part: &&str| part.starts_with("EARMARK_") && part.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    lines.extend(text.split('"').filter(is_name).map(|name| format!("variable {name}")));
    lines
}

/// Each flag, and then each with its variable, its default and the values that it lists.
fn flags(help: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in help.lines() {
        if line.starts_with("      --") || line.starts_with("  -") {
            entries.push(String::new());
        }
        if let Some(entry) = entries.last_mut() {
            entry.extend(line.split_whitespace().flat_map(|word| [word, " "]));
        }
    }
    let mut facts = Vec::new();
    for entry in &entries {
        let flag = entry.split(' ').find(|word| word.starts_with("--")).unwrap().trim_end_matches("...");
        let note = |opening: &str| Some(entry.split_once(opening)?.1.split(']').next().unwrap());
        facts.extend((flag != "--help").then(|| flag.to_owned()));
        facts.extend(note("[env: ").map(|variable| format!("{flag} from {}", variable.split('=').next().unwrap())));
        // A default of several words is prose.
        facts.extend(
            note("[default: ").filter(|value| !value.contains(' ')).map(|value| format!("{flag} by default {value}")),
        );
        facts.extend(
            note("[possible values: ")
                .into_iter()
                .flat_map(|list| list.split(", "))
                .map(|value| format!("{flag} as {value}")),
        );
    }
    facts
}
