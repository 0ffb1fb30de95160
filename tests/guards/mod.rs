//! Keys, secrets and budgets are safe by default.

mod admin_keys;
mod budgets;
mod buyer_tokens;
mod draws;
mod empty_parameters;
mod metrics_role;
mod postgres_roles;
mod server_account;
mod tls_settings;

use serde_json::json;
use tokio::process::Command;

use crate::support::World;

/// For the buyer `ann` in the sale `drop`.
async fn token(world: &World) -> String {
    let issued = world.api.post("/v1/buyer-tokens", json!({"buyer": "ann", "sale": "drop"})).await.expect(201);
    issued["token"].as_str().unwrap().to_owned()
}

/// The exit code, and all that it printed.
async fn run(command: &mut Command) -> (i32, String) {
    let output = command.output().await.unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}
