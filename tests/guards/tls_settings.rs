//! A connection is as safe as its user asked for, in whichever way they asked.

use super::run;
use crate::hosts::tls::Server;
use crate::support::Process;

#[tokio::test]
async fn libpqs_variables_and_jdbcs_ssl_are_heeded() {
    let server = Server::start().await;
    let mut faults = Vec::new();
    let mut expect = async |prefix: &str, parameters: &str, variables: &str, words: &str| {
        let variables = server.with_files(variables);
        let mut doctor = Process::bare_command();
        doctor.arg("doctor").env("DATABASE_URL", format!("{prefix}{}", server.url(parameters)));
        let (_, printed) = run(doctor.envs(variables.split(' ').filter_map(|pair| pair.split_once('=')))).await;
        if !printed.contains(words) {
            faults.push(format!("{prefix} {parameters} {variables}: no {words:?} in {printed:.200}"));
        }
    };
    const CONNECTED: &str = "earmark migrate";
    expect("", "", "", CONNECTED).await;
    expect("", "", "PGSSLMODE=verify-full", "does not support TLS").await;
    expect("", "sslrootcert=DIR/ca.crt", "", "does not support TLS").await;
    expect("", "", "PGCHANNELBINDING=require", "channel binding").await;
    expect("", "sslmode=disable", "PGSSLMODE=verify-full", CONNECTED).await;
    expect("", "ssl=true", "PGSSLMODE=disable", "does not support TLS").await;
    expect("", "", "PGSSLMODE=verify", "PGSSLMODE").await;
    expect("", "", "PGSSLCRL=DIR/revoked.crl", "PGSSLCRL").await;
    expect("", "sslmode=", "", "`sslmode` must be").await;

    server.present("localhost").await;
    expect("", "", "PGSSLMODE=verify-full", "UnknownIssuer").await;
    expect("", "ssl=true", "PGSSLMODE=verify-full", "UnknownIssuer").await;
    expect("", "", "PGSSLMODE=verify-full PGSSLROOTCERT=DIR/ca.crt", CONNECTED).await;
    expect("", "sslrootcert=DIR/other.crt", "", "UnknownIssuer").await;
    expect("jdbc:", "ssl=true", "", "UnknownIssuer").await;
    expect("jdbc:", "ssl=", "", "UnknownIssuer").await;
    expect("jdbc:", "ssl=true&sslrootcert=DIR/ca.crt&host=127.0.0.1", "", "not valid for name").await;
    expect("jdbc:", "ssl=true&sslrootcert=DIR/ca.crt", "", CONNECTED).await;
    expect("jdbc:", "ssl=true&sslmode=require", "", CONNECTED).await;
    assert!(faults.is_empty(), "{faults:#?}");
}
