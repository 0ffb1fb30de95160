//! The fast path gives the answers of the admission. Random batches go to `reserve_batch` in one shop, and one
//! request at a time to `earmark.reserve`, which takes no fast path, in another.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Database, Session};

const SKUS: [&str; 7] = ["AMPLE", "AMPLE", "CAPPED", "SCARCE", "SPLIT", "PAIR", "SET"];
const SALES: [Option<&str>; 8] =
    [None, Some("open"), Some("open"), Some("twice"), Some("day"), Some("presale"), Some("queue"), Some("none")];
const CODES: [&str; 5] = ["many", "MA-NY", "many", "few", "wrong"];

#[derive(Clone, PartialEq)]
struct Line {
    sku: &'static str,
    sale: Option<&'static str>,
    location: Option<&'static str>,
    quantity: i64,
}

#[derive(Clone, PartialEq)]
struct Cart {
    sale: Option<&'static str>,
    lines: Vec<Line>,
    hold_seconds: Option<i64>,
    waitlist: bool,
    has_code: bool,
}

impl Cart {
    fn sales(&self) -> Vec<&'static str> {
        self.lines.iter().filter_map(|line| line.sale).chain(self.sale).collect()
    }
}

#[derive(Clone)]
struct Request {
    id: String,
    buyer: String,
    cart: Cart,
    identity: Option<String>,
    code: Option<&'static str>,
}

struct Dice(StdRng);

impl Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())].clone()
    }

    fn cart(&mut self) -> Cart {
        let own = self.pick(&SALES);
        let mut lines: Vec<_> = (0..self.pick(&[1, 1, 1, 2, 3]))
            .map(|_| Line {
                sku: self.pick(&SKUS),
                sale: if self.0.random_bool(0.2) { self.pick(&SALES[..7]) } else { own },
                location: self.0.random_bool(0.1).then_some("depot"),
                quantity: self.pick(&[1, 1, 1, 2, 5]),
            })
            .collect();
        lines.sort_by_key(|line| (line.sku, line.sale != own, line.sale, line.location.is_none()));
        let (hold_seconds, waitlist) = (self.0.random_bool(0.2).then_some(5000), self.0.random_bool(0.15));
        let has_code =
            self.0.random_bool(if lines.iter().any(|line| line.sale == Some("presale")) { 0.9 } else { 0.1 });
        Cart { sale: own, lines, hold_seconds, waitlist, has_code }
    }

    fn batch(&mut self, round: usize, earlier: &[Request]) -> Vec<Request> {
        let carts: Vec<Cart> = (0..self.pick(&[1, 2, 6])).map(|_| self.cart()).collect();
        let mut batch: Vec<Request> = Vec::new();
        for n in 0..self.pick(&[1, 5, 20]) {
            let id = format!("o-{round}-{n}");
            let buyer = if self.0.random_bool(0.2) { format!("u-{}", self.0.random_range(0..8)) } else { id.clone() };
            let identity = self.0.random_bool(0.2).then(|| format!("card-{}", self.0.random_range(0..40)));
            let cart = self.pick(&carts);
            let code = cart.has_code.then(|| self.pick(&CODES));
            let new = Request { id, buyer, cart, identity, code };
            let request = if !earlier.is_empty() && self.0.random_bool(0.1) { self.pick(earlier) } else { new };
            if batch.iter().all(|other| other.id != request.id) {
                batch.push(request);
            }
        }
        batch
    }

    /// What the shop does between two batches.
    fn change(&mut self, round: usize) -> String {
        let (sku, yes) = (self.pick(&SKUS), self.0.random_bool(0.2));
        let calls = [
            format!("put_item('{sku}', stopped => {yes}, "),
            format!("{}_sale('open', ", if yes { "pause" } else { "resume" }),
            format!("{}block_buyer('u-1', ", if yes { "" } else { "un" }),
            format!("adjust('key-{round}', 'SCARCE', 3, "),
            format!("release('o-{}-0', ", round.saturating_sub(2)),
        ];
        self.pick(&calls)
    }
}

fn array<T: Into<Value>>(values: impl IntoIterator<Item = T>) -> String {
    let list = Value::from_iter(values).to_string();
    format!("'{{{}}}'", &list[1..list.len() - 1])
}

fn distinct<T: PartialEq + Clone>(values: impl Iterator<Item = T>) -> (Vec<T>, Vec<usize>) {
    let mut list: Vec<T> = Vec::new();
    let mut number = |value: T| {
        if !list.contains(&value) {
            list.push(value.clone());
        }
        list.iter().position(|known| *known == value).unwrap() + 1
    };
    let numbers = values.map(&mut number).collect();
    (list, numbers)
}

const BRIEF: &str = "json_build_array(r.outcome, r.detail, r.state, r.lines, r.expires_at - r.created_at, r.position,
                                      r.reservations is null, r.identity, r.sale, r.group, r.limit)";

/// Each answer, and whether the fast path gave it.
async fn as_a_batch(sql: &Session, batch: &[Request], lock_first: bool) -> Vec<(Value, bool)> {
    let (carts, cart_of) = distinct(batch.iter().map(|request| &request.cart));
    let lines = || carts.iter().flat_map(|cart| &cart.lines);
    let (offers, offer_of) = distinct(lines().map(|line| (line.sale, line.sku)));
    let is_repeat = batch.iter().enumerate().map(|(n, r)| {
        let shares = |o: &Request| o.buyer == r.buyer || (o.identity.is_some() && o.identity == r.identity);
        batch[..n]
            .iter()
            .any(|other| other.cart.sales().iter().any(|sale| r.cart.sales().contains(sale)) && shares(other))
    });
    let arguments = [
        array(offers.iter().map(|offer| offer.0)),
        array(offers.iter().map(|offer| offer.1)),
        array(offers.iter().map(|offer| {
            let lines = batch.iter().flat_map(|request| &request.cart.lines);
            lines.filter(|line| (line.sale, line.sku) == *offer).map(|line| line.quantity).sum::<i64>()
        })),
        array((1..=carts.len()).map(|n| carts[..n].iter().map(|cart| cart.lines.len()).sum::<usize>())),
        array(carts.iter().map(|cart| cart.sale)),
        array(carts.iter().map(|cart| cart.hold_seconds)),
        array(carts.iter().map(|cart| cart.waitlist)),
        array(carts.iter().map(|cart| cart.has_code)),
        array(offer_of),
        array(lines().map(|line| line.location)),
        array(lines().map(|line| line.quantity)),
        array(batch.iter().map(|request| &*request.id)),
        array(batch.iter().map(|request| &*request.buyer)),
        array(cart_of),
        "null".into(),
        array(batch.iter().map(|request| request.identity.as_deref())),
        match batch.iter().any(|request| request.code.is_some()) {
            true => array(batch.iter().map(|request| request.code)),
            false => "null".into(),
        },
        array(is_repeat),
        carts.iter().any(|cart| cart.lines.iter().any(|line| line.sale != cart.sale)).to_string(),
    ];
    let query = format!(
        "select {BRIEF} as answer, k.cart is not null as is_fast
         from reserve_batch('fast', '', {}, {lock_first}, null, null, '{{}}') b,
         unnest(b.cart_of) with ordinality k (cart, n),
         reservation_result(case when (b.outcomes[k.n]).code is not null then b.outcomes[k.n]
             when (b.holds[k.cart]).state is null then b.shared[k.cart]
             else success(jsonb_populate_record(null::reservations, to_jsonb(b.holds[k.cart]))) end) r order by k.n",
        arguments.join(", ")
    );
    sql.rows(&query).await.into_iter().map(|mut row| (row["answer"].take(), row["is_fast"] == true)).collect()
}

async fn by_itself(sql: &Session, Request { id, buyer, cart, identity, code }: &Request) -> Value {
    let text = |value: Option<String>| value.map_or("null".into(), |value| format!("'{value}'"));
    let lines = cart
        .lines
        .iter()
        .map(|line| json!({"sku": line.sku, "sale": line.sale, "location": line.location, "quantity": line.quantity}));
    let query = format!(
        "select {BRIEF} from earmark.reserve('{id}', '{buyer}', sale => {}, lines => '{}', hold_seconds => {},
                                             waitlist => {}, identities => {}, code => {}, shop => 'full') r",
        text(cart.sale.map(Into::into)),
        Value::from_iter(lines),
        json!(cart.hold_seconds),
        cart.waitlist,
        text(identity.as_ref().map(|identity| format!("{{{identity}}}"))),
        text(code.map(Into::into)),
    );
    sql.value(&query).await
}

async fn in_both_shops(sql: &Session, call: &str) {
    sql.run(&format!("select earmark.{call}shop => s) from unnest('{{fast,full}}'::text[]) s")).await;
}

async fn set_up(sql: &Session) {
    sql.run("set search_path = earmark_core").await;
    in_both_shops(sql, "create_shop(").await;
    in_both_shops(sql, "put_location('depot', 200, ").await;
    for (sku, main, depot) in [("AMPLE", 9000, 9000), ("CAPPED", 9000, 1), ("SCARCE", 30, 1), ("SPLIT", 40, 900)] {
        in_both_shops(sql, &format!("put_item('{sku}', low_stock_threshold => 20, ")).await;
        for (location, units) in [("main", main), ("depot", depot)] {
            in_both_shops(sql, &format!("adjust('{sku}-{location}', '{sku}', {units}, location => '{location}', "))
                .await;
        }
    }
    let (pair, set) = (json!([{"sku": "SPLIT", "quantity": 2}]), json!([{"sku": "AMPLE"}, {"sku": "SCARCE"}]));
    for (kit, components) in [("PAIR", pair), ("SET", set)] {
        in_both_shops(sql, &format!("put_item('{kit}', components => '{components}', ")).await;
    }
    in_both_shops(sql, "put_limit('daily', 4, ").await;
    let items = json!([{"sku": "AMPLE", "quantity": 1500, "group": "g", "metadata": {"price": 5}},
                       {"sku": "CAPPED", "quantity": 1500, "limit_per_buyer": 1, "group": "g"},
                       {"sku": "SCARCE", "quantity": 5}, {"sku": "SPLIT", "quantity": 7, "location": "main"},
                       {"sku": "SPLIT", "quantity": 150, "location": "depot"}, {"sku": "PAIR", "metadata": 9}]);
    for (sale, terms) in [
        ("open", "limit_per_buyer => 3, hold_seconds => 4000"),
        ("twice", "limit_per_buyer => null, holds_per_buyer => 2, limits => '{daily}'"),
        ("day", "limit_per_buyer => null, limit_per_group => 2, limits => '{daily}'"),
        ("presale", "limit_per_buyer => 5, presale_at => '2000-01-01Z', starts_at => '2100-01-01Z'"),
        ("queue", "mode => 'draw', draws_at => '2100-01-01Z', max_waiting => 25, limits => '{daily}'"),
    ] {
        in_both_shops(sql, &format!("put_sale('{sale}', '{items}', kits => '{{PAIR,SET}}', {terms}, ")).await;
    }
    for (code, uses) in [("many", 1000), ("few", 3)] {
        in_both_shops(sql, &format!("create_codes('{code}', 'presale', codes => '{{{code}}}', max_uses => {uses}, "))
            .await;
    }
    assert_eq!(sql.value("select count(*) from earmark.sales").await, 10);
}

#[tokio::test]
async fn random_batches_get_the_same_answers_by_both_paths() {
    let seeds = std::env::var("EARMARK_TEST_SEEDS").unwrap_or("0..2".into());
    let (first, end) = seeds.split_once("..").expect("EARMARK_TEST_SEEDS is FIRST..END");
    let (mut by_fast_path, mut outcomes) = (0, BTreeMap::<String, usize>::new());
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let database = Database::new().await;
        let (sql, mut dice, mut earlier) = (database.session().await, Dice(StdRng::seed_from_u64(seed)), Vec::new());
        set_up(&sql).await;
        for round in 0..70 {
            in_both_shops(&sql, &dice.change(round)).await;
            sql.run("call earmark.maintain()").await;
            let batch = dice.batch(round, &earlier);
            let mut answers: Vec<_> = batch.iter().zip(as_a_batch(&sql, &batch, round % 3 == 0).await).collect();
            // Within one batch, newcomers join a queue ahead of those whom the admission has to look at.
            answers.sort_by_key(|(_, (answer, is_fast))| !(*is_fast && answer[2] == "queued"));
            for (request, (answer, is_fast)) in answers {
                by_fast_path += usize::from(is_fast);
                let mut pair = [answer, by_itself(&sql, request).await];
                // The two shops' waiters were served at different moments.
                pair.iter_mut().filter(|answer| answer[0] == "replayed").for_each(|answer| drop(answer[4].take()));
                assert_eq!(pair[0], pair[1], "seed {seed}, {}", request.id);
                *outcomes.entry(pair[0][0].as_str().unwrap().into()).or_default() += 1;
            }
            earlier.extend(batch);
        }

        let stored = |shop: &str| {
            format!(
                "select array(select (id, state, buyer, sale, lines, is_first, identities, counted_identities, asked_seconds,
                                      asked_lines, code, cardinality(scopes))::text from reservations where shop = '{shop}' order by id),
                        array(select (sku, location, available, in_sales, held)::text from stock where shop = '{shop}' order by 1) as stock,
                        array(select (case when is_of_sale(kind) then scope end, kind, holder, units, holds)::text from quotas where shop = '{shop}' order by 1) as quotas"
            )
        };
        assert_eq!(sql.rows(&stored("fast")).await, sql.rows(&stored("full")).await, "seed {seed}");
        assert_eq!(sql.rows("select * from earmark.audit()").await, [] as [Value; 0]);
    }
    // The dice must not drift into batches that take one path, or get one answer.
    let total: usize = outcomes.values().sum();
    assert!(
        (total / 4..total * 3 / 4).contains(&by_fast_path) && outcomes.len() >= 11,
        "{by_fast_path} of {outcomes:?}"
    );
}
