//! The examples at the end of each command's help.

use clap::Command;

use super::exit;

/// By the command's path. A group of commands shows those of its members.
const EXAMPLES: &[(&str, &str)] = &[
    ("", "earmark                                      # serve, on an embedded Postgres"),
    ("", "DATABASE_URL=postgres://localhost/shop earmark"),
    ("", "earmark demo                                 # watch a whole sale"),
    ("", "earmark doctor                               # before a real one"),
    ("serve", "earmark serve --listen 0.0.0.0:8080"),
    ("serve", "earmark serve --no-workers --no-migrate      # the API alone"),
    ("worker", "earmark worker --log-format json"),
    ("migrate", "earmark migrate --database-url postgres://localhost/shop"),
    ("backup", "earmark backup shop.backup"),
    ("restore", "earmark restore shop.backup"),
    ("restore", "earmark restore shop.backup --replace        # over what is there"),
    ("resume", "earmark resume                               # once the lost orders are back"),
    ("demo", "earmark demo --compare"),
    ("demo", "earmark demo --mode draw"),
    ("demo", "earmark demo --watch --mode queue            # follow it, and join as a buyer"),
    ("demo", "earmark demo --units 100 --buyers 5000 --keep"),
    ("distribute", "earmark distribute --shards 64"),
    ("doctor", "earmark doctor"),
    ("doctor", "earmark doctor --json | jq '.checks[] | select(.status != \"ok\")'"),
    ("psql", "earmark psql"),
    ("psql", "earmark psql -c 'table earmark.stock'"),
    ("import", "earmark import stock.xlsx --dry-run"),
    ("import", "earmark import bestand.csv --column sku=Artikelnummer --column quantity=Menge"),
    ("import", "earmark import counted.csv --as-of 2027-03-01T08:00:00Z --key stocktake-march"),
    ("export", "earmark export stock.xlsx"),
    ("export", "earmark export --format tsv | head"),
    ("audit", "earmark audit"),
    ("audit", "earmark audit --shop outlet --json"),
    ("draw export", "earmark draw export drop > draw.json"),
    ("draw verify", "earmark draw verify drop"),
    ("draw verify", "earmark draw verify --file draw.json --seed-hash 9f86d081…"),
    ("events tail", "earmark events tail --type reservation.confirmed,stock.low"),
    ("events tail", "earmark events tail --after 0 --subject order-1 --no-follow --json"),
    ("keys create", "KEY=$(earmark keys create --role checkout --name storefront)"),
    ("keys list", "earmark keys list --shop outlet"),
    ("keys revoke", "earmark keys revoke 3f9a1c0b7d52"),
    ("shops create", "earmark shops create outlet"),
    ("shops list", "earmark shops list --json"),
    ("shops delete", "earmark shops delete rehearsal --confirm rehearsal"),
    ("completions", "source <(earmark completions bash)"),
    ("completions", "earmark completions zsh > \"${fpath[1]}/_earmark\""),
    ("completions", "earmark completions fish > ~/.config/fish/completions/earmark.fish"),
];

pub fn add_to(command: Command, path: &str) -> Command {
    let applies = |of: &str| of.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let lines: String = EXAMPLES.iter().filter(|(of, _)| applies(of)).map(|(_, line)| format!("  {line}\n")).collect();
    let codes = if path.is_empty() { exit::CODES } else { "" };
    command.after_help(format!("Examples:\n{lines}\n{codes}")).mut_subcommands(|member| {
        let path = format!("{path} {}", member.get_name());
        add_to(member, path.trim_start())
    })
}
