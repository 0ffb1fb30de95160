//! The SQL pages say what is so.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use super::brief;
use crate::support::{Database, Process};

/// Each `sql` block, with the `text` block that follows it, if any.
fn examples(page: &str) -> Vec<(&str, &str)> {
    let mut examples = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sql", statements) => examples.push((statements, "")),
            ("text", output) => examples.last_mut().unwrap().1 = output,
            _ => {}
        }
    }
    examples
}

/// Without spacing, and without the answers that are just `ok`, which the page leaves out.
fn tidy(output: &str) -> String {
    let lines = output.lines().map(str::trim_end).filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect::<String>().replace(" outcome\n---------\n ok\n", "")
}

#[tokio::test]
async fn the_runbook_prints_what_it_shows() {
    let database = Database::new().await;
    // Roles belong to the whole server, so the page's role gets a name of this test's own.
    let page = include_str!("../../docs/runbook.md").replace("storefront", &database.name);
    // Earmark's own role need not be allowed to create or drop it.
    let (role, owner) = (&database.name, database.direct.config().get_user().unwrap());
    let (create_role, drop_role) = (format!("create role {role} login;"), format!("drop role {role};"));
    database.admin().await.run(&format!("{create_role} grant {role} to \"{owner}\"")).await;
    let page = page.replace(&create_role, "").replace(&drop_role, "");
    let examples = examples(&page);
    assert!(examples.len() > 15);
    let script: String = examples.iter().map(|(statements, _)| format!("{statements}\\echo END\n")).collect();

    let mut command = Process::command(&database);
    // The page uses `set role`, which a transaction pooler does not keep.
    command.env("DATABASE_URL", database.direct.url());
    command.args(["psql", "-X", "--quiet", "--pset=footer=off", "--set=ON_ERROR_STOP=1"]);
    let mut psql = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    psql.stdin.take().unwrap().write_all(script.as_bytes()).await.unwrap();
    let output = psql.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    database.admin().await.run(&drop_role).await;

    let printed = String::from_utf8(output.stdout).unwrap();
    let printed: Vec<_> = printed.split_terminator("END\n").map(tidy).collect();
    assert_eq!(printed.len(), examples.len());
    for ((statements, shown), printed) in examples.iter().zip(printed) {
        assert!(tidy(shown) == printed, "{statements}printed\n{printed}\nand the runbook shows\n{shown}");
    }
}

#[tokio::test]
async fn the_docs_name_every_function_and_view() {
    let database = Database::new().await;
    let names = "select proname as name from pg_proc where pronamespace = 'earmark'::regnamespace
                 union select viewname from pg_views where schemaname = 'earmark'";
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let docs: String = pages.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok()).collect();
    let mut names = brief(&database.session().await.rows(names).await, "name");
    names.retain(|name| {
        ![format!("`{name}`"), format!("`{name}("), format!("earmark.{name}")].iter().any(|form| docs.contains(form))
    });
    assert_eq!(names, [""; 0]);
}
