//! Every release's dump opens in this one, and gives the answers that it gave then.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};

use super::answers::{self, Answer};
use super::receiver::Receiver;
use super::site::{Site, listening};
use super::story::{self, Story};
use super::{in_checkout, is_recording};
use crate::support::Session;

#[tokio::test]
async fn every_dump_opens_and_gives_its_answers() {
    let folder = in_checkout("tests/release/dumps");
    let own = folder.join(env!("CARGO_PKG_VERSION"));
    if is_recording() {
        record(&own).await;
    }
    assert!(own.exists(), "this version has no dump: EARMARK_TEST_RECORD=1 cargo test --test suite release::dumps");

    let site = Site::new();
    for release in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        println!("opening {}", release.display());
        let mut dump = GzDecoder::new(File::open(release.join("backup.gz")).unwrap());
        io::copy(&mut dump, &mut File::create(site.path("backup")).unwrap()).unwrap();
        site.run("restore backup --replace").await;
        site.run("resume").await;

        // No worker runs, since the webhook's receiver is long gone.
        let server = site.postgres(&[]).await;
        let (mut process, api) = listening(&mut site.command("serve --no-workers")).await;
        let lines = fs::read_to_string(release.join("answers.jsonl")).unwrap();
        let answers: Vec<Answer> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        answers::check(&api, &answers).await;
        let sql = Session::open(&server.target()).await;
        story::go_on(&api, &sql).await;
        let overloaded = "select string_agg(proname, ', ') from (select proname from pg_proc
                     where pronamespace = 'earmark'::regnamespace group by 1 having count(*) > 1) p";
        assert_eq!(sql.value(overloaded).await.as_str(), None, "a signature that is replaced must be dropped");

        process.signal(nix::sys::signal::Signal::SIGTERM);
        process.wait().await;
        server.stop().await;
    }
}

async fn record(release: &Path) {
    let site = Site::new();
    let server = site.postgres(story::SETTINGS).await;
    let sql = Session::open(&server.target()).await;
    let major = sql.value("select current_setting('server_version_num')::int / 10000").await;
    assert_eq!(major, 15, "a dump must open on every supported Postgres: set EARMARK_POSTGRES_BIN to that of 15");
    let story = Story::play(&site, sql, &Receiver::start().await.1).await;
    site.run("backup backup").await;

    let answers = answers::collect(&story.api, &story.requests).await;
    let lines: Vec<String> = answers.iter().map(|answer| serde_json::to_string(answer).unwrap()).collect();
    fs::create_dir_all(release).unwrap();
    fs::write(release.join("answers.jsonl"), lines.join("\n") + "\n").unwrap();
    let mut packed = GzEncoder::new(File::open(site.path("backup")).unwrap(), Compression::best());
    io::copy(&mut packed, &mut File::create(release.join("backup.gz")).unwrap()).unwrap();
}
