//! The embedded server's files and socket are open to whoever has its user id.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use earmark::internals::Embedded;
use nix::unistd::{Uid, User, geteuid};
use tokio_postgres::config::Host;

use crate::support::Session;

fn assert_not_shared(server: &Embedded, data: &std::path::Path) {
    let target = server.target();
    let [Host::Unix(socket)] = target.config().get_hosts() else { panic!("{target} is not one socket") };
    for folder in [socket.as_path(), data] {
        let found = folder.metadata().unwrap();
        let user = User::from_uid(Uid::from_raw(found.uid())).unwrap().map(|user| user.name);
        let is_own = found.uid() == geteuid().as_raw() || user.as_deref().is_none_or(|name| name == "earmark");
        assert!(is_own && found.mode() & 0o077 == 0, "{} is open to {user:?}", folder.display());
    }
}

#[tokio::test]
async fn the_server_shares_its_user_with_no_other_service() {
    let folder = tempfile::TempDir::new_in("/tmp").unwrap();
    let (data, socket) = (folder.path().join("postgres/data"), folder.path().join("postgres/socket"));
    let server = Embedded::start(folder.path()).await.unwrap();
    assert_not_shared(&server, &data);
    Session::open(&server.target()).await.run("create table note as select 'kept'").await;
    server.stop().await;

    // As Earmark 0.1.0 left them.
    let former = if geteuid().is_root() { User::from_name("nobody").unwrap().unwrap().uid } else { geteuid() };
    std::fs::create_dir_all(&socket).unwrap();
    assert!(Command::new("chown").args(["-R", &former.to_string()]).args([&data, &socket]).status().unwrap().success());
    let server = Embedded::start(folder.path()).await.unwrap();
    assert_not_shared(&server, &data);
    assert_eq!(Session::open(&server.target()).await.value("table note").await, "kept");
}
