//! Prometheus needs no key that can read buyers.

use super::run;
use crate::support::{Process, World};

#[tokio::test]
async fn a_metrics_key_reads_the_metrics_and_nothing_else() {
    let world = World::without_workers().await;
    let create = ["keys", "create", "--role", "metrics"];
    let (code, printed) = run(Process::command(&world.database).args(create)).await;
    assert_eq!(code, 0, "{printed}");
    let scraper = world.api.with_key(printed.lines().next().unwrap());

    let scrape = scraper.get("/metrics").await;
    assert!(String::from_utf8_lossy(&scrape.bytes).contains(r#"earmark_database_read{shop="default"} 1"#));
    for path in ["/v1/reservations", "/v1/events", "/v1/items", "/v1/exports"] {
        scraper.get(path).await.refused(403, "forbidden");
    }
    // In SQL every grant can read, so there is no such access to give.
    assert_eq!(world.sql.call("grant_access(current_user::text, 'metrics')").await["outcome"], "invalid_request");
}
