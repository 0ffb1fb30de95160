//! The clients. They retry as real ones do, and record every answer.

pub mod buyer;
pub mod feed;
pub mod http;
pub mod manager;
pub mod probe;
pub mod psql;
mod requests;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::RngExt;
use rand::rngs::SmallRng;

use self::http::{Api, Request};
use self::psql::Psql;
use crate::catalog::FIRST_DROP;
use crate::history::{Answer, Attempt, Cart, Item, Order, Route, Verb};
use crate::system::TIMEOUT;
use crate::wire;

pub struct Clients {
    apis: Vec<Api>,
    pub psql: Psql,
    /// The share of attempts that go through psql, and of those that hang up early. Both cost a
    /// database session, so a larger crowd makes no more of them.
    rare: f64,
    started: Instant,
    pub orders: RefCell<Vec<Order>>,
    /// Requests that were done or refused in the end, however many attempts each took.
    pub operations: Cell<u64>,
    /// What requests that cannot be refused were answered instead.
    pub surprises: RefCell<Vec<String>>,
    /// The drop that buyers are after.
    drop: Cell<Item>,
    pub is_closing: Cell<bool>,
}

impl Clients {
    pub fn new(apis: Vec<Api>, psql: Psql, crowd: usize) -> Self {
        Self {
            apis,
            psql,
            rare: (3.0 / crowd as f64).min(0.5),
            started: Instant::now(),
            orders: RefCell::default(),
            operations: Cell::new(0),
            surprises: RefCell::default(),
            drop: Cell::new(FIRST_DROP),
            is_closing: Cell::new(false),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Gives the next order's number to `cart`, and answers it.
    fn place(&self, cart: impl FnOnce(u32) -> Cart) -> u32 {
        let mut orders = self.orders.borrow_mut();
        let number = orders.len() as u32;
        orders.push(Order { cart: cart(number), attempts: Vec::new() });
        number
    }

    fn choose_route(&self, random: &mut SmallRng) -> Route {
        let api = random.random_range(0..self.apis.len());
        if random.random_bool(self.rare) && self.psql.has_room() { Route::Psql } else { Route::Api(api) }
    }

    /// Sends a request until it is done or refused, or the client gives up.
    async fn ask(&self, order: u32, verb: Verb, random: &mut SmallRng) -> Result<Answer> {
        let mut route = self.choose_route(random);
        loop {
            // Some hang up while the request is still being worked on.
            let limit =
                Duration::from_millis(if random.random_bool(self.rare) { random.random_range(5..1000) } else { 5000 });
            let answer = if random.random_bool(0.03) {
                let duplicate = self.attempt(order, verb, self.choose_route(random), limit);
                match tokio::try_join!(self.attempt(order, verb, route, limit), duplicate)? {
                    (Answer::Unknown(_), answer) | (answer, _) => answer,
                }
            } else {
                self.attempt(order, verb, route, limit).await?
            };
            if !matches!(answer, Answer::Unknown(_)) {
                self.operations.update(|count| count + 1);
                return Ok(answer);
            }
            if self.is_closing.get() || random.random_bool(0.08) {
                return Ok(answer);
            }
            tokio::time::sleep(Duration::from_millis(random.random_range(20..500))).await;
            if route == Route::Psql || random.random_bool(0.5) {
                route = self.choose_route(random);
            }
        }
    }

    async fn attempt(&self, order: u32, verb: Verb, route: Route, limit: Duration) -> Result<Answer> {
        let (cart, follows) = {
            let order = &self.orders.borrow()[order as usize];
            (order.cart, order.attempts.len())
        };
        let answer = match route {
            Route::Api(api) => {
                let reply = self.apis[api].send(&requests::http(order, &cart, verb), limit).await;
                reply.map(|reply| wire::http_answer(reply.status, reply.is_replay, &reply.body))
            }
            Route::Psql => {
                self.psql.call(&requests::sql(order, &cart, verb), limit).await?.map(|row| wire::sql_answer(&row))
            }
        };
        let answer = answer.unwrap_or(Answer::Unknown("no answer"));
        let attempt = Attempt { verb, route, follows, ended: self.elapsed(), answer };
        self.orders.borrow_mut()[order as usize].attempts.push(attempt);
        Ok(answer)
    }

    /// For a request that must succeed. It goes to each process in turn, and answers the body, unless it is refused.
    pub async fn insist(&self, request: &Request, limit: Duration) -> Result<Option<String>> {
        let started = Instant::now();
        let mut turn = rand::random_range(0..self.apis.len());
        loop {
            turn += 1;
            match self.apis[turn % self.apis.len()].send(request, limit).await {
                Some(reply) if reply.status < 300 => return Ok(Some(reply.body)),
                Some(reply) if reply.status != 503 => {
                    self.surprises.borrow_mut().push(format!("{} was answered {}", request.target, reply.body));
                    return Ok(None);
                }
                _ => ensure!(started.elapsed() < TIMEOUT, "{} gets no answer", request.target),
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}
