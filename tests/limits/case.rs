//! Tries calls at a limit and just past it, in a shop of their own.
//!
//! In a call, `$V` stands for the value on trial, `$U` for a name that no other try has, and `$S` for the shop.

use std::sync::atomic::{AtomicU32, Ordering};

use rand::RngExt;
use serde_json::Value;

use super::page::{self, Row};
use crate::access::snapshot::snapshot;
use crate::support::{Api, Reply, World};

pub struct Case {
    pub limit: &'static str,
    value: fn(i64) -> String,
    before: &'static str,
    calls: Vec<Call>,
    step: i64,
    says: Option<&'static str>,
    goes_on_to: Option<&'static str>,
}

enum Call {
    Http(&'static str),
    /// With the token of this buyer-tokens request.
    AsBuyer(&'static str, &'static str),
    File(fn(i64) -> Vec<u8>),
    Sql(&'static str),
}

/// The refusal's code and detail.
type Outcome = Result<(), (String, String)>;

pub fn limit(limit: &'static str) -> Case {
    Case { limit, value: |n| n.to_string(), before: "", calls: Vec::new(), step: 1, says: None, goes_on_to: None }
}

/// Random characters of four bytes, which no index can compress.
pub fn characters(count: i64) -> String {
    (0..count).map(|_| rand::rng().random_range('\u{20000}'..'\u{2a6d0}')).collect()
}

pub fn bytes(count: i64) -> String {
    characters(count / 4) + &"x".repeat(count as usize % 4)
}

/// That many entries, with commas between them, and each one's number in place of `#`.
pub fn entries(count: i64, entry: &str) -> String {
    (1..=count).map(|n| entry.replace('#', &n.to_string())).collect::<Vec<_>>().join(",")
}

impl Case {
    /// What `$V` is for a figure. By default, the figure.
    pub fn of(self, value: fn(i64) -> String) -> Self {
        Self { value, ..self }
    }

    /// Statements that prepare each try.
    pub fn before(self, before: &'static str) -> Self {
        Self { before, ..self }
    }

    /// `METHOD PATH BODY`
    pub fn http(self, call: &'static str) -> Self {
        self.with(Call::Http(call))
    }

    pub fn as_buyer(self, token: &'static str, call: &'static str) -> Self {
        self.with(Call::AsBuyer(token, call))
    }

    /// A dry run of an import.
    pub fn file(self, file: fn(i64) -> Vec<u8>) -> Self {
        self.with(Call::File(file))
    }

    /// A public function. It is given the shop, unless it is `create_shop`.
    pub fn sql(self, call: &'static str) -> Self {
        self.with(Call::Sql(call))
    }

    /// How far past the limit to go. By default, 1.
    pub fn step(self, step: i64) -> Self {
        Self { step, ..self }
    }

    /// How the refusal names the limit. By default, with the page's figure.
    pub fn says(self, words: &'static str) -> Self {
        Self { says: Some(words), ..self }
    }

    /// Where a success would cost too much: the words of a later check, which refuses the call at the limit.
    pub fn goes_on_to(self, words: &'static str) -> Self {
        Self { goes_on_to: Some(words), ..self }
    }

    fn with(mut self, call: Call) -> Self {
        self.calls.push(call);
        self
    }

    /// What went otherwise than the page says.
    async fn faults(&self, shop: &Shop<'_>) -> Vec<String> {
        let (row, mut faults) = (page::row(self.limit), Vec::new());
        let bounds = row.least().map(|least| (least, least - self.step));
        for (bound, past) in bounds.into_iter().chain([(row.most(), row.most() + self.step)]) {
            let blanks = self.prepare(shop, past).await;
            let before = snapshot(&shop.world.sql, &shop.name).await;
            for call in &self.calls {
                let outcome = shop.make(call, &blanks).await;
                if !outcome.as_ref().is_err_and(|(code, detail)| code == row.code() && self.names(&row, detail)) {
                    faults.push(format!("{}: {call} past it, at {past}: {outcome:?}", self.limit));
                }
            }
            if snapshot(&shop.world.sql, &shop.name).await != before {
                faults.push(format!("{}: something changed at {past}", self.limit));
            }
            for call in &self.calls {
                let outcome = shop.make(call, &self.prepare(shop, bound).await).await;
                let has_passed = match self.goes_on_to {
                    Some(words) => outcome.as_ref().is_err_and(|(_, detail)| detail.contains(words)),
                    None => outcome.is_ok(),
                };
                if !has_passed {
                    faults.push(format!("{}: {call} at {bound}: {outcome:?}", self.limit));
                }
            }
        }
        faults
    }

    fn names(&self, row: &Row, detail: &str) -> bool {
        detail.contains(&self.says.map_or_else(|| row.most().to_string(), str::to_owned))
    }

    async fn prepare(&self, shop: &Shop<'_>, figure: i64) -> Blanks {
        static TRIES: AtomicU32 = AtomicU32::new(0);
        let unique = format!("u{}", TRIES.fetch_add(1, Ordering::Relaxed));
        let blanks = Blanks { figure, value: (self.value)(figure), unique, shop: shop.name.clone() };
        for statement in self.before.split_terminator(';') {
            shop.world.sql.run(&blanks.fill(statement)).await;
        }
        blanks
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match self {
            Self::Http(call) | Self::AsBuyer(_, call) | Self::Sql(call) => call,
            Self::File(_) => "the file",
        })
    }
}

struct Blanks {
    figure: i64,
    value: String,
    unique: String,
    shop: String,
}

impl Blanks {
    fn fill(&self, text: &str) -> String {
        text.replace("$U", &self.unique).replace("$S", &self.shop).replace("$V", &self.value)
    }
}

struct Shop<'a> {
    world: &'a World,
    name: String,
    admin: Api,
}

impl<'a> Shop<'a> {
    /// It has the item `A`, in stock and in the sale `drop`, and the hold `o`.
    async fn new(world: &'a World, name: String) -> Self {
        let calls = [
            "put_item('A'",
            "adjust('first', 'A', 100000",
            r#"put_sale('drop', '[{"sku": "A", "quantity": 1000}]', limit_per_buyer => null"#,
            "reserve('o', 'ann', 'A'",
        ];
        let calls = calls.map(|call| format!("select earmark.{call}, shop => '{name}');")).concat();
        world.sql.run(&format!("select earmark.create_shop('{name}'); {calls}")).await;
        let key = world.sql.call(&format!("create_key('admin', shop => '{name}')")).await;
        Self { world, admin: world.api.with_key(key["data"]["key"].as_str().unwrap()), name }
    }

    async fn make(&self, call: &Call, blanks: &Blanks) -> Outcome {
        let reply = match call {
            Call::Sql(call) => return self.select(&blanks.fill(call)).await,
            Call::Http(call) => send(&self.admin, call, blanks).await,
            Call::AsBuyer(token, call) => {
                let token = send(&self.admin, &format!("POST /v1/buyer-tokens {token}"), blanks).await.expect(201);
                send(&self.admin.with_key(token["token"].as_str().unwrap()), call, blanks).await
            }
            Call::File(file) => {
                let request = self.admin.request(reqwest::Method::POST, "/v1/imports?dry_run=true");
                Reply::to(request.body(file(blanks.figure))).await
            }
        };
        let detail = format!("{:.400} {:.400}", reply.body["detail"].to_string(), reply.body["errors"].to_string());
        if reply.status < 300 { Ok(()) } else { Err((reply.code().into(), detail)) }
    }

    /// A function that lists raises its refusal.
    async fn select(&self, call: &str) -> Outcome {
        let shop = if call.starts_with("create_shop") { String::new() } else { format!(", shop => '{}'", self.name) };
        let query = format!("select to_json(r) from earmark.{}{shop}) r limit 1", call.strip_suffix(')').unwrap());
        let row: Value = match self.world.sql.0.query_typed(&query, &[]).await {
            Ok(rows) => rows.first().map(|row| row.get(0)).unwrap_or_default(),
            Err(error) => {
                let message = error.as_db_error().unwrap().message();
                let (code, detail) = message.split_once(": ").unwrap_or(("an exception", message));
                return Err((code.into(), detail.into()));
            }
        };
        match row["outcome"].as_str() {
            None | Some("ok" | "replayed") => Ok(()),
            Some(code) => Err((code.into(), row["detail"].to_string())),
        }
    }
}

/// The idempotency key is `$U`, unless the path has `#KEY` after it.
async fn send(api: &Api, call: &str, blanks: &Blanks) -> Reply {
    let mut parts = call.splitn(3, ' ');
    let (method, path) = (parts.next().unwrap().parse().unwrap(), parts.next().unwrap());
    let (path, key) = path.split_once('#').unwrap_or((path, "http-$U"));
    let request = api.request(method, &blanks.fill(path)).header("idempotency-key", blanks.fill(key));
    Reply::to(request.body(blanks.fill(parts.next().unwrap_or_default()))).await
}

/// No worker runs, so nothing changes by itself and no webhook is called.
pub async fn try_all(cases: Vec<Case>, shop_name: fn(usize) -> String) {
    let world = World::with(&["--no-workers", "--webhook-allow-private"]).await;
    let mut faults = Vec::new();
    for (n, case) in cases.iter().enumerate() {
        let started = std::time::Instant::now();
        faults.extend(case.faults(&Shop::new(&world, shop_name(n)).await).await);
        eprintln!("TIME {:?} {}", started.elapsed(), case.limit);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
