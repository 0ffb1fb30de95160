//! Makes the call of a case, over HTTP or in SQL, and gives the outcome one form.

use crate::support::{Api, Reply, World};

pub enum Call {
    Http(&'static str),
    /// With the token of this buyer-tokens request.
    AsBuyer(&'static str, &'static str),
    File(fn(i64) -> Vec<u8>),
    Sql(&'static str),
}

/// The refusal's code and detail.
pub type Outcome = Result<(), (String, String)>;

impl std::fmt::Display for Call {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match self {
            Self::Http(call) | Self::AsBuyer(_, call) | Self::Sql(call) => call,
            Self::File(_) => "the file",
        })
    }
}

pub struct Blanks {
    pub figure: i64,
    pub value: String,
    pub unique: String,
    pub shop: String,
}

impl Blanks {
    pub fn fill(&self, text: &str) -> String {
        text.replace("$U", &self.unique).replace("$S", &self.shop).replace("$V", &self.value)
    }
}

pub struct Shop<'a> {
    pub world: &'a World,
    pub name: String,
    admin: Api,
}

impl<'a> Shop<'a> {
    /// It has the item `A`, in stock and in the sale `drop`, and the hold `o`.
    pub async fn new(world: &'a World, name: String) -> Self {
        let calls = [
            "put_item('A'",
            "adjust('first', 'A', 100000",
            r#"put_sale('drop', '[{"sku": "A", "quantity": 1000}]', limit_per_buyer => null"#,
            "reserve('o', 'ann', 'A'",
        ];
        let calls = calls.map(|call| format!("select earmark.{call}, shop => '{name}');")).concat();
        world
            .sql
            .run(&format!("select earmark.create_shop('{name}'), earmark_core.add_built_in_secret('{name}'); {calls}"))
            .await;
        let key = world.sql.call(&format!("create_key('admin', shop => '{name}')")).await;
        Self { world, admin: world.api.with_key(key["data"]["key"].as_str().unwrap()), name }
    }

    pub async fn make(&self, call: &Call, blanks: &Blanks) -> Outcome {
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
        let call = call.strip_suffix(')').unwrap();
        let query =
            format!("select j ->> 'outcome', j ->> 'detail' from earmark.{call}{shop}) r, to_json(r) j limit 1");
        let row = match self.world.sql.0.query_typed(&query, &[]).await {
            Ok(mut rows) => rows.pop(),
            Err(error) => {
                let message = error.as_db_error().unwrap().message();
                let (code, detail) = message.split_once(": ").unwrap_or(("an exception", message));
                return Err((code.into(), detail.into()));
            }
        };
        match row.as_ref().map(|row| (row.get(0), row.get::<_, Option<&str>>(1))) {
            None | Some((None | Some("ok" | "replayed"), _)) => Ok(()),
            Some((Some(code), detail)) => Err((code.into(), detail.unwrap_or_default().into())),
        }
    }
}

/// The idempotency key is `$U`, unless the path has `#KEY` after it.
async fn send(api: &Api, call: &str, blanks: &Blanks) -> Reply {
    let mut parts = call.splitn(3, ' ');
    let (method, path) = (parts.next().unwrap().parse().unwrap(), parts.next().unwrap());
    let (path, key) = path.split_once('#').unwrap_or((path, "http-$U"));
    let request = api.request(method, &blanks.fill(path)).header("idempotency-key", blanks.fill(key).as_bytes());
    Reply::to(request.body(blanks.fill(parts.next().unwrap_or_default()))).await
}
