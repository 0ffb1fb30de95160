//! Moving to another cluster and another owner with `pg_dump`.

use earmark::internals::{Embedded, Target};
use tokio::process::Command;

use super::answers;
use super::receiver::Receiver;
use super::site::{Site, listening, succeeds};
use super::story::{self, Story, contents};
use crate::support::{Session, eventually};

fn as_role(server: &Embedded, role: &str) -> Target {
    Target::parse(&server.target().with_database("moved").url().replacen("//earmark:", &format!("//{role}:"), 1))
        .unwrap()
}

#[tokio::test]
async fn a_dump_keeps_everything_and_service_goes_on_in_a_new_cluster() {
    let (old_site, new_site) = (Site::new(), Site::new());
    let unlike = [("timezone", "Asia/Kathmandu"), ("datestyle", "German"), ("intervalstyle", "iso_8601")];
    let (old, new) = tokio::join!(old_site.postgres(story::SETTINGS), new_site.postgres(&unlike));
    let (receiver, url) = Receiver::start().await;
    let story = Story::play(&old_site, Session::open(&old.target()).await, &url).await;

    let rows = contents(&Session::open(&old.target()).await).await;
    let file = old_site.path("dump.sql");
    let mut dump = Command::new(old.bin_dir().join("pg_dump"));
    succeeds(dump.args(["--no-owner", "--no-acl", &old.target().url(), "--file"]).arg(&file)).await;
    let answers = answers::collect(&story.api, &story.requests).await;

    let admin = Session::open(&new.target()).await;
    admin.run("create role heir login; create role stranger login").await;
    admin.run("create database moved owner heir").await;
    let heir = as_role(&new, "heir");
    succeeds(Command::from(heir.psql().unwrap()).args(["-Xq1", "-v", "ON_ERROR_STOP=1", "--file"]).arg(&file)).await;
    assert_eq!(contents(&Session::open(&heir).await).await, rows);

    let command = |line: &str| {
        let mut command = new_site.command(line);
        command.env("DATABASE_URL", heir.url());
        command
    };
    let (_api_process, api) = listening(&mut command("serve --no-workers")).await;
    let sql = Session::open(&heir).await;
    succeeds(&mut command("resume")).await;
    let open_to_all = "select p.proname from pg_proc p
                       where (p.pronamespace = 'earmark'::regnamespace or p.prosecdef) and has_function_privilege('stranger', p.oid, 'execute')";
    assert_eq!(sql.rows(open_to_all).await.len(), 0);
    answers::check(&api, &answers).await;
    story::go_on(&api, &sql).await;

    // A dump has no roles. This one comes late, and the next start gives it its access.
    admin.run("create role shop_clerk login").await;
    receiver.secret.set(story.webhook_secret.clone()).unwrap();
    let _second = listening(&mut command("serve --webhook-allow-private")).await;
    let clerk = Session::open(&as_role(&new, "shop_clerk")).await;
    assert_eq!(clerk.call("reserve('clerk', 'ed', 'A')").await["outcome"], "ok");
    assert_eq!(clerk.call("put_item('C')").await["outcome"], "forbidden");
    assert_eq!(clerk.value("select string_agg(shop, ',') from earmark.shops").await, "default");

    eventually("the retry and the new event are delivered", async || {
        let subjects = receiver.subjects.lock().unwrap();
        ["paid", "last"].iter().all(|subject| subjects.iter().any(|seen| seen == subject)).then_some(())
    })
    .await;
}
