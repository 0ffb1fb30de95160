//! Help, `--json`, exit codes and completions.

use serde_json::{Value, json};

use super::Run;
use crate::support::internals::damage;
use crate::support::{Database, Process};

async fn earmark(database: &Database, line: &str) -> Run {
    Run::of(Process::command(database).args(line.split_whitespace())).await
}

#[tokio::test]
async fn every_command_has_examples_that_use_its_own_flags() {
    let (mut paths, mut seen) = (vec![String::new()], 0);
    while let Some(path) = paths.pop() {
        let help = Run::of(Process::bare_command().args(path.split_whitespace()).arg("--help")).await.printed;
        let (usage, examples) = help.split_once("Examples:").unwrap();
        assert!(examples.contains(&format!("earmark{path}")), "`earmark{path}` needs a row in src/cli/examples.rs");

        let members = usage.split_once("Commands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
        let names = members.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        paths.extend(names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{path} {name}")));
        for flag in examples.split_whitespace().filter(|word| members.is_empty() && word.starts_with("--")) {
            assert!(usage.contains(flag), "`earmark{path}` has no {flag}");
        }
        seen += 1;
    }
    assert!(seen >= 20, "only {seen} commands were found");
}

#[tokio::test]
async fn results_and_errors_come_as_json() {
    let database = Database::new().await;
    let succeeds = async |line: &str| {
        let run = earmark(&database, &format!("{line} --json")).await;
        assert_eq!(run.code, 0, "{line}: {}", run.errors);
        run.json()
    };
    assert_eq!(succeeds("migrate").await, json!({"ok": true, "database": database.target.to_string()}));
    assert_eq!(succeeds("shops create outlet").await, json!({"shop": "outlet", "created": true}));
    assert_eq!(succeeds("shops list").await["data"][1]["shop"], "outlet");

    let key = succeeds("keys create --role read").await;
    assert!(key["key"].as_str().unwrap().starts_with("em_"));
    assert_eq!(succeeds(&format!("keys revoke {}", key["id"].as_str().unwrap())).await, json!({"id": key["id"]}));
    let listed = &succeeds("keys list").await["data"][0];
    assert!(listed["id"] == key["id"] && listed["revoked_at"].is_string(), "{listed}");

    let imported = succeeds("import tests/files/plain.csv --key once").await;
    assert!(imported["created"].as_i64() > Some(0) && imported["replayed"] == false, "{imported}");
    assert_eq!(succeeds("import tests/files/plain.csv --key once").await["replayed"], true);
    assert_eq!(succeeds("audit").await, json!({"ok": true, "findings": []}));

    let fails = async |line: &str| -> Value {
        let run = earmark(&database, &format!("{line} --json")).await;
        assert_eq!(run.code, 1, "{line}: {}", run.errors);
        run.json()
    };
    assert_eq!(fails("keys revoke nope").await["error"]["code"], "not_found");
    assert_eq!(fails("import nowhere.csv").await["error"]["code"], "failed");
    let refused = &fails("import tests/files/refused.csv").await["error"];
    assert!(refused["code"] == "invalid_file" && refused["errors"][0]["line"].is_number(), "{refused}");

    database.session().await.run(&damage::phantom_units("%", 1)).await;
    let audit = fails("audit").await;
    assert_eq!((&audit["ok"], &audit["findings"][0]["shop"]), (&json!(false), &json!("default")));
}

#[tokio::test]
async fn wrong_usage_and_a_database_out_of_reach_have_exit_codes_of_their_own() {
    let database = Database::new().await;
    for line in [
        "nonsense",
        "keys create --role boss",
        "audit --database-url mysql://x",
        "audit --log =,==",
        "audit --log warning",
        "--no-migrate migrate",
        "restore postgres://shop:secret@db/shop",
    ] {
        assert_eq!(earmark(&database, line).await.code, 2, "{line}");
    }

    let folder = tempfile::tempdir().unwrap();
    let no_server = format!("host={} dbname=shop", folder.path().display());
    for url in [no_server, database.target.with_database("no_such_database").url()] {
        for line in ["serve", "worker", "migrate", "audit", "doctor", "keys list", "export", "events tail"] {
            let run = Run::of(Process::bare_command().env("DATABASE_URL", &url).args(line.split(' '))).await;
            assert!(run.code == 3 && run.errors.contains("cannot connect"), "{line}: {}", run.errors);
        }
        let run = Run::of(Process::bare_command().env("DATABASE_URL", &url).args(["audit", "--json"])).await;
        assert_eq!(run.json()["error"]["code"], "unreachable");
    }
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let script = r#"
        eval "$("$0" completions bash)"
        COMP_WORDS=(earmark doc) COMP_CWORD=1; _earmark earmark doc earmark; echo "${COMPREPLY[@]}"
        COMP_WORDS=(earmark import --dr) COMP_CWORD=2; _earmark earmark --dr import; echo "${COMPREPLY[@]}"
    "#;
    let run = Run::of(tokio::process::Command::new("bash").args(["-c", script, env!("CARGO_BIN_EXE_earmark")])).await;
    assert_eq!(run.printed, "doctor\n--dry-run\n", "{}", run.errors);
}
