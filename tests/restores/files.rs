//! No slip makes an empty database, or costs a backup.

use std::fs;

use crate::release::site::{Site, fails};
use crate::support::{Database, Process};

const READS: [&str; 8] = [
    "audit",
    "export",
    "events tail --no-follow",
    "keys list",
    "shops list",
    "draw export drop",
    "resume",
    "backup shop",
];

#[tokio::test]
async fn a_command_that_reads_makes_no_database() {
    let (site, empty) = (Site::new(), Database::empty().await);
    for line in READS {
        site.refuses(line, "holds no database").await;
        fails(Process::command(&empty).args(line.split(' ')), "holds no Earmark").await;
    }
    for line in READS.into_iter().chain(["serve", "migrate", "psql", "keys create --role read"]) {
        fails(site.command(line).env("DATABASE_URL", ""), "DATABASE_URL is empty").await;
    }
    assert_eq!(site.path("").read_dir().unwrap().count(), 0);
    assert_eq!(empty.session().await.value("select count(*) from pg_stat_user_tables").await, 0);
}

#[tokio::test]
async fn a_backup_is_replaced_only_by_a_later_one_of_its_installation() {
    let (real, other) = (Site::new(), Site::new());
    tokio::join!(real.run("migrate"), other.run("migrate"));
    // As mktemp leaves it.
    fs::write(real.path("shop"), "").unwrap();
    real.run("backup shop").await;
    real.run("backup shop").await;
    let good = fs::read(real.path("shop")).unwrap();

    fails(other.command("backup").arg(real.path("shop")), "a backup of another installation").await;
    real.refuses("export shop", "is a backup").await;
    assert!(fs::read(real.path("shop")).unwrap() == good);

    real.run("export stock.csv").await;
    real.run("export stock.csv").await;
    real.refuses("backup stock.csv", "is no backup").await;
}
