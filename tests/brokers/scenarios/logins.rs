//! Logins and TLS, for which each broker has its own cases.

use crate::servers::{SECRET, Server, Settings};
use crate::site::{assert_no_secret, assert_reported, caught_up, hold, world};
use crate::support::World;

/// The settings for the topic `logins`, with these changes.
pub fn changed(server: &impl Server, changes: &[(&'static str, &str)]) -> Settings {
    server.settings("logins").into_iter().chain(changes.iter().map(|&(name, value)| (name, value.into()))).collect()
}

/// The setting with which Earmark trusts the server's certificate.
pub fn trusting(server: &impl Server, mut settings: Settings) -> Settings {
    settings.push(("SSL_CERT_FILE", server.folder().path("ca.crt")));
    settings
}

pub async fn accepted(settings: Settings) -> World {
    let world = world(settings).await;
    hold(&world, 0..3).await;
    caught_up(&world).await;
    assert_no_secret(&world, SECRET).await;
    world
}

pub async fn refused(settings: Settings, words: &str) -> World {
    let world = world(settings).await;
    hold(&world, 0..3).await;
    assert_reported(&world, words).await;
    world
}
