//! Random calls, through HTTP and through SQL, against a model of what Earmark promises.
//!
//! `EARMARK_TEST_SEEDS=100..200` plays other games. Those with an odd seed have workers.

mod books;
mod checks;
mod coverage;
mod interfaces;
mod model;
mod moves;

use chrono::{SubsecRound, Utc};
use coverage::Seen;
use futures_util::future::join;
use model::{Model, name_of, text};
use moves::Dice;
use serde_json::{Value, json};

use crate::support::internals::clock;
use crate::support::{Api, Session, World, eventually};

/// Together they reach all that `coverage` asks for. Changed dice may need others.
const SEEDS: [u64; 4] = [4, 15, 17, 18];
const STEPS: usize = 360;
const STEPS_BETWEEN_AUDITS: usize = 30;

#[tokio::test]
async fn every_answer_and_figure_matches_the_model() {
    let chosen = std::env::var("EARMARK_TEST_SEEDS").ok();
    let seeds = chosen.as_ref().map_or(SEEDS.to_vec(), |range| {
        let (first, end) = range.split_once("..").expect("EARMARK_TEST_SEEDS is FIRST..END");
        (first.parse().unwrap()..end.parse().unwrap()).collect()
    });
    let (odd, even) = seeds.into_iter().partition(|seed| seed % 2 == 1);
    let (mut seen, with_workers) = join(play_all(even, false), play_all(odd, true)).await;
    seen.extend(with_workers);
    if chosen.is_none() {
        coverage::check(&seen);
    }
}

async fn play_all(seeds: Vec<u64>, has_workers: bool) -> Seen {
    let world = if has_workers { World::new().await } else { World::without_workers().await };
    let mut seen = Seen::new();
    for seed in seeds {
        let shop = format!("seed-{seed}");
        world.sql.call(&format!("create_shop('{shop}')")).await;
        let key = world.sql.call(&format!("create_key('admin', shop => '{shop}')")).await;
        let (api, model) = (world.api.with_key(&text(&key["data"]["key"])), Model::new(Utc::now().trunc_subsecs(0)));
        let mut game = Game { sql: &world.sql, api, shop, has_workers, model, past: Vec::new(), log: Vec::new() };
        let mut dice = Dice::new(seed);
        for step in 1..=STEPS {
            game.step(&mut dice, &mut seen).await;
            if step.is_multiple_of(STEPS_BETWEEN_AUDITS) {
                game.check_audit().await;
            }
        }
        game.check_history().await;
    }
    seen
}

struct Game<'a> {
    sql: &'a Session,
    api: Api,
    shop: String,
    has_workers: bool,
    model: Model,
    /// Item A after each step.
    past: Vec<Value>,
    log: Vec<String>,
}

impl Drop for Game<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{} ended with:\n{}", self.shop, self.log[self.log.len().saturating_sub(25)..].join("\n"));
        }
    }
}

impl Game<'_> {
    async fn step(&mut self, dice: &mut Dice, seen: &mut Seen) {
        let overdue = dice.overdue(&self.model);
        // Its pending payments stay good for other holds until it is swept.
        let with_pending = overdue.clone().filter(|id| self.model.payments.is_pending(id));
        let mut unswept = self.model.clone();
        if let Some(id) = &overdue {
            self.log.push(format!("expire {id}"));
            clock::pass_deadline(self.sql, &self.shop, id).await;
            self.model.apply("expire", &json!({"id": id})).unwrap();
            seen.extend(self.model.cases.iter().map(|case| ("expire", *case)));
        }
        let (function, args) = match &overdue {
            Some(id) if dice.chance(35) => ("confirm", json!({"id": id, "payment": format!("late-{id}")})),
            Some(id) if dice.chance(50) => dice.rival(&self.model, id),
            _ => dice.draw(&self.model),
        };
        // These must give the same answer whether or not the sweep came first.
        let before_sweep = match function {
            "confirm" | "fulfill" => {
                args["expected_version"].is_null() && with_pending.is_none_or(|id| args["id"] == id)
            }
            // Unless the hold is in its way, its units may come from other locations before the sweep than after.
            "reserve" if with_pending.is_some() && args["payment"].is_string() => false,
            "reserve" => overdue.is_some() && unswept.apply(function, &args).is_err(),
            _ => false,
        };
        if !before_sweep {
            self.sweep(&overdue).await;
        }

        let outcome = self.call(function, &args, dice.chance(50)).await;
        seen.extend(self.model.cases.iter().chain([&outcome]).map(|case| (function, *case)));
        if before_sweep {
            seen.extend((function == "reserve" && outcome == "ok").then_some((function, "past an overdue hold")));
            self.sweep(&overdue).await;
        }
        self.check_figures().await;
        if self.model.shelves.values().any(|shelf| shelf.shortfall > 0) {
            seen.insert((function, "under shortfall"));
        }
    }

    /// Makes the call on Earmark and on the model, and answers the outcome on which they agree.
    async fn call(&mut self, function: &str, args: &Value, over_http: bool) -> &'static str {
        self.log.push(format!("{} {function} {args}", if over_http { "http" } else { "sql" }));
        let (outcome, answer) = if over_http {
            interfaces::through_http(&self.api, function, args).await
        } else {
            interfaces::through_sql(self.sql, &self.shop, function, args).await
        };
        *self.log.last_mut().unwrap() += &format!(" -> {outcome}");
        let before = self.model.clone();
        let expected = self.model.apply(function, args);
        let refusals = &self.model.refusals;
        if !refusals.is_empty() {
            let is_named =
                |names: &Value| names.as_object().unwrap().iter().all(|(field, name)| answer[field] == *name);
            let given = refusals.iter().find(|(code, names)| *code == outcome && is_named(names));
            return given.unwrap_or_else(|| panic!("{outcome} {answer} is none of {refusals:?}")).0;
        }
        let code = name_of(expected);
        assert_eq!(outcome, code, "{answer}");
        if expected.is_ok() {
            self.check_answer(function, args, &answer, &before);
        }
        code
    }

    async fn sweep(&self, overdue: &Option<String>) {
        let Some(id) = overdue else { return };
        let state = format!("select state from earmark.reservations where shop = '{}' and id = '{id}'", self.shop);
        self.maintain_until(async || self.sql.value(&state).await != "held").await;
    }

    /// Leaves the jobs to the workers, where there are any.
    async fn maintain_until(&self, is_done: impl AsyncFn() -> bool) {
        if self.has_workers {
            return eventually("the workers have done it", async || is_done().await.then_some(())).await;
        }
        self.sql.run("call earmark.maintain()").await;
        assert!(is_done().await);
    }
}
