//! A shop's short life, which leaves rows in every table, and how it goes on in a copy.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::answers::Request;
use super::site::{Site, listening};
use crate::support::{ADMIN_KEY, Api, Process, Session, eventually};

/// Capture needs this.
pub const SETTINGS: &[(&str, &str)] = &[("wal_level", "logical")];

/// The feed comes first, since reading it numbers the last events.
const READS: &str = "events?limit=1000 reservations items locations sales sales/raffle/draw \
    reservations/queue-3 items/A/ledger reservations/paid/ledger unmatched-payments blocked-buyers consumers \
    consumers/erp/events?limit=3 signing-secrets limits sales/presale/codes reservations/queue-1/changes \
    sales/drop/report audit";

pub struct Story {
    pub api: Api,
    /// What a copy must answer alike: reads, then each write again.
    pub requests: Vec<Request>,
    pub webhook_secret: String,
    sql: Session,
    _process: Process,
}

impl Story {
    /// The receiver at `webhook_url` must fail. No worker is left running.
    pub async fn play(site: &Site, sql: Session, webhook_url: &str) -> Self {
        let mut serve = site.command("serve --no-workers --webhook-allow-private");
        let (_process, api) = listening(serve.env("EARMARK_ADMIN_KEY", ADMIN_KEY)).await;
        let requests = READS.split(' ').map(Request::get).collect();
        let mut story = Self { api, requests, webhook_secret: String::new(), sql, _process };
        story.set_up(webhook_url).await;
        story.sell().await;
        story.fill_queues().await;
        story.plan_a_day().await;
        story.fail_to_deliver(site).await;
        story.leave_for_later().await;
        story
    }

    async fn write(&mut self, path: &str, key: Option<&str>, body: Value, status: u16) {
        let request = Request { method: "POST".into(), key: key.map(Into::into), body, ..Request::get(path) };
        request.send(&self.api).await.expect(status);
        self.requests.push(request);
    }

    async fn call(&self, calls: &[&str]) {
        for call in calls {
            let row = self.sql.call(call).await;
            assert_eq!(row["outcome"], "ok", "{call}: {row}");
        }
    }

    async fn set_up(&mut self, webhook_url: &str) {
        self.sql.run("create role shop_clerk login").await;
        self.call(&["start_capture()", "grant_access('shop_clerk', 'checkout', 'default')", "create_shop('outlet')"])
            .await;
        self.call(&[
            "create_key('read', shop => 'outlet')",
            "create_consumer('erp')",
            "block_buyer('bot', 'scripted')",
        ])
        .await;
        let file = "sku,name,location,quantity\nA,Shoe,main,50\nA,Shoe,east,5\n鞋 B,\"Böot, \"\"tall\"\"\",main,3\nQ,,main,2\n";
        self.write("imports", Some("import"), file.into(), 200).await;
        self.write("items/A/adjustments", Some("adjust"), json!({"delta": 7, "reason": "found"}), 200).await;
        self.write("items/A/counts", Some("count"), json!({"on_hand": 60}), 200).await;
        self.write("items/A/transfers", Some("transfer"), json!({"quantity": 2, "from": "main", "to": "east"}), 200)
            .await;
        let webhook = json!({"url": webhook_url, "types": ["reservation.confirmed"]});
        let webhook = self.api.post("/v1/webhooks", webhook).await.expect(201);
        self.webhook_secret = webhook["secret"].as_str().unwrap().into();
        let id = webhook["id"].as_str().unwrap();
        self.requests
            .extend(["attempts", "dead-deliveries"].map(|list| Request::get(&format!("webhooks/{id}/{list}"))));
    }

    async fn sell(&mut self) {
        self.call(&[r#"put_sale('drop', '[{"sku": "A", "quantity": 10}]', limit_per_buyer => 3)"#]).await;
        let mut paid = cart("paid", "drop", "A", 3);
        (paid["metadata"], paid["identities"]) = (json!({"note": "é \"\\ 鞋\n"}), json!(["card-1"]));
        self.write("reservations", None, paid, 201).await;
        self.write("reservations/paid/confirm", None, json!({"payment": "pay-1"}), 200).await;
        self.write("reservations/paid/confirm", None, json!({"payment": "pay-2"}), 409).await;
        for step in ["fulfillments", "refunds", "returns"] {
            let one = json!({"lines": [{"sku": "A", "quantity": 1}]});
            self.write(&format!("reservations/paid/{step}"), Some(step), one, 200).await;
        }
        self.write(
            "reservations",
            None,
            json!({"id": "more", "buyer": "paid", "sale": "drop", "lines": [{"sku": "A"}]}),
            409,
        )
        .await;
        self.write(
            "reservations",
            Some("by-key"),
            json!({"buyer": "ann", "lines": [{"sku": "鞋 B"}, {"sku": "A"}]}),
            201,
        )
        .await;

        self.api.put("/v1/sales/drop", json!({"proof_of_work": 1})).await.expect(200);
        let token = self.api.post("/v1/buyer-tokens", json!({"buyer": "bo", "sale": "drop"})).await.expect(201);
        let browser = self.api.with_key(token["token"].as_str().unwrap());
        let challenge = serde_json::from_value(browser.get("/v1/sales/drop/challenge").await.expect(200)).unwrap();
        let solution = altcha::solve_challenge(altcha::SolveChallengeOptions::new(&challenge)).unwrap().unwrap();
        let proof = STANDARD.encode(json!({"challenge": challenge, "solution": solution}).to_string());
        browser
            .post("/v1/reservations", json!({"id": "own", "lines": [{"sku": "A"}], "proof": proof}))
            .await
            .expect(201);

        for id in ["first", "second"] {
            self.call(&[&format!("reserve('{id}', 'ed', 'A', sale => 'drop', identities => '{{card-2}}')")]).await;
        }

        // Retention removes this one.
        self.call(&[
            r#"put_sale('past', '[{"sku": "A", "quantity": 1}]')"#,
            "reserve('old', 'cy', 'A', sale => 'past')",
        ])
        .await;
        self.call(&["confirm('old')", "fulfill('ship-old', 'old')", "end_sale('past')"]).await;
        self.sql.run("call earmark.maintain()").await;
        self.sql
            .run(
                "update earmark_core.events set at = '2000-01-01Z' where last_position = size;
                 update earmark_core.reservations set changed_at = '2000-01-01Z' where id = 'old'",
            )
            .await;
        self.call(&["set_retention(event_days => null, key_days => 30, reservation_days => 30)"]).await;
        self.sql.run("call earmark.maintain()").await;
    }

    async fn fill_queues(&mut self) {
        self.call(&[
            r#"put_sale('queue', '[{"sku": "Q", "quantity": 1}]', mode => 'queue')"#,
            r#"put_sale('raffle', '[{"sku": "Q", "quantity": 1}]', mode => 'draw', draws_at => now() + interval '1 hour')"#,
        ])
        .await;
        self.sql.run("update earmark_core.sales set max_wait_seconds = 2000000000").await;
        for sale in ["queue", "raffle"] {
            for n in 0..4 {
                self.write("reservations", None, cart(&format!("{sale}-{n}"), sale, "Q", 1), 202).await;
            }
        }
        self.call(&["release('queue-1')"]).await;
        self.sql.run("update earmark_core.sales set draws_at = now() where sale = 'raffle'").await;
        self.sql.run("call earmark.maintain()").await;
    }

    /// A mixed cart with a kit and a code, under a named limit, and a sale that has yet to take its units.
    async fn plan_a_day(&mut self) {
        self.call(&[
            r#"put_item('PAIR', components => '[{"sku": "A", "quantity": 2}]')"#,
            "put_limit('daily', 3)",
            r#"put_sale('presale', '[{"sku": "A", "quantity": 4}, {"sku": "PAIR", "group": "g", "metadata": {"price": 9}}]',
                        kits => '{PAIR}', limits => '{daily}', code_required => true, metadata => '"Presale"')"#,
            r#"put_sale('planned', '[{"sku": "A", "quantity": 9}]', allocate_at => '2090-01-01Z', starts_at => '2090-01-01Z')"#,
        ])
        .await;
        self.write("sales/presale/codes", Some("codes"), json!({"codes": ["VIP-1"]}), 201).await;
        let lines = json!([{"sku": "PAIR", "sale": "presale"}, {"sku": "A"}]);
        self.write("reservations", None, json!({"id": "mixed", "buyer": "fe", "code": "vip1", "lines": lines}), 201)
            .await;
    }

    /// Of two deliveries, one is given up and one is still to be tried again.
    async fn fail_to_deliver(&self, site: &Site) {
        let mut worker = Process::spawn(&mut site.command("worker --webhook-allow-private"));
        self.until("select count(*) = 2 from earmark_core.retries where attempts > 0").await;
        let age =
            "update earmark_core.retries set first_failed_at = '2000-01-01Z', due_at = now() where subject = 'old'";
        eventually("a delivery is given up", async || {
            self.sql.run(age).await;
            (self.sql.value("select count(*) from earmark.dead_deliveries").await == 1).then_some(())
        })
        .await;
        worker.signal(Signal::SIGTERM);
        assert!(worker.wait().await.success());
    }

    /// A committed dump must answer alike for decades. The last event has no position yet.
    async fn leave_for_later(&mut self) {
        self.call(&["acknowledge('erp', 2)", "stage_counts('{A}', '{1}')", "set_retention(null, null, null, null)"])
            .await;
        let deleted = self.sql.call("create_webhook('https://shop.example/deleted')").await["data"]["id"].take();
        let delete = format!("delete_webhook('{}')", deleted.as_str().unwrap());
        self.call(&[&delete, "declare_restore()", "resume_after_restore()", "resume_after_restore('outlet')"]).await;
        self.write("reservations", None, json!({"id": "last", "buyer": "di", "lines": [{"sku": "A"}]}), 201).await;
        self.write("reservations/last/confirm", None, json!({"payment": "pay-3", "expected_version": 9}), 409).await;
        self.sql
            .run(
                "update earmark_core.reservations set expires_at = '2090-01-01Z' where state = 'held';
                 update earmark_core.deadlines set due_at = '2090-01-01Z'",
            )
            .await;
        self.until("select sum(requests) >= 12 from earmark_core.sale_outcomes").await;
        for (table, rows) in contents(&self.sql).await {
            assert!(!rows.is_empty(), "the story must leave a row in {table}");
        }
    }

    async fn until(&self, query: &str) {
        eventually(query, async || (self.sql.value(query).await == true).then_some(())).await;
    }
}

fn cart(id: &str, sale: &str, sku: &str, quantity: i64) -> Value {
    json!({"id": id, "buyer": id, "sale": sale, "lines": [{"sku": sku, "quantity": quantity}]})
}

/// Every row of every table, as text that no setting of the server changes.
pub async fn contents(sql: &Session) -> Vec<(String, Vec<Value>)> {
    sql.run("set timezone = 'UTC'; set datestyle = 'ISO'; set bytea_output = 'hex'").await;
    let mut contents = Vec::new();
    for table in sql.rows("select tablename from pg_tables where schemaname = 'earmark_core' order by 1").await {
        let table = table["tablename"].as_str().unwrap();
        let rows = sql.rows(&format!(r#"select t::text collate "C" from earmark_core.{table} t order by 1"#)).await;
        contents.push((table.to_owned(), rows));
    }
    contents
}

/// Holds are paid, the queue moves up, keys stay taken, and the feed continues. Every dump must pass it.
pub async fn go_on(api: &Api, sql: &Session) {
    let before = api.get("/v1/events?limit=1000").await.expect(200);
    let end: i64 = before["next"].as_str().unwrap().parse().unwrap();
    assert!(before["data"].as_array().unwrap().iter().any(|event| event["subject"] == "last"));

    api.post("/v1/reservations/last/confirm", json!({"payment": "pay-3"})).await.expect(200);
    api.post("/v1/reservations/queue-0/release", json!({})).await.expect(200);
    api.post("/v1/reservations", cart("new", "drop", "A", 1)).await.expect(201);
    api.post_keyed("/v1/items/A/adjustments", "adjust", json!({"delta": 8})).await.refused(422, "idempotency_conflict");
    sql.run("call earmark.maintain()").await;
    assert_eq!(api.get("/v1/reservations/queue-2").await.expect(200)["state"], "held");
    assert_eq!(api.get("/v1/reservations/queue-3").await.expect(200)["position"], 1);

    let next = &api.get(&format!("/v1/events?after={end}")).await.expect(200)["data"][0];
    assert_eq!(
        (&next["sequence"], &next["type"]),
        (&json!(format!("{:020}", end + 1)), &json!("earmark.reservation.confirmed"))
    );
    assert_eq!(api.get("/v1/audit").await.expect(200), json!({"ok": true, "findings": []}));
}
