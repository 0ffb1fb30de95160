//! The clients. They retry as real ones do, and record every answer.

pub mod buyer;
mod carts;
pub mod feed;
pub mod followers;
pub mod http;
pub mod manager;
pub mod probe;
pub mod psql;
pub mod requests;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::RngExt;
use rand::rngs::SmallRng;

use self::http::{Api, Request};
use self::psql::Psql;
use self::requests::Call;
use crate::catalog::{Catalog, FIRST_DROP};
use crate::history::{Answer, Attempt, Cart, Item, Line, Order, Route, State, Verb};
use crate::system::{TIMEOUT, until};
use crate::wire;

pub struct Clients {
    pub catalog: Catalog,
    pub apis: Vec<Api>,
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
    /// The drops that buyers are after.
    drops: RefCell<Vec<Item>>,
    /// Holds in drops that were left to lapse. They are paid once their sale has ended.
    unpaid: RefCell<Vec<(Item, u32)>>,
    /// Until then, clients ask for nothing that version 0.1.0 lacks.
    pub is_old_version: Cell<bool>,
    pub is_closing: Cell<bool>,
}

impl Clients {
    pub fn new(catalog: Catalog, apis: Vec<Api>, psql: Psql, crowd: usize) -> Self {
        Self {
            catalog,
            apis,
            psql,
            rare: (3.0 / crowd as f64).min(0.5),
            started: Instant::now(),
            orders: RefCell::default(),
            operations: Cell::new(0),
            surprises: RefCell::default(),
            drops: RefCell::default(),
            unpaid: RefCell::default(),
            is_old_version: Cell::new(catalog.first_new_sale > 0),
            is_closing: Cell::new(false),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Gives the next order's number to `cart`.
    fn place(&self, cart: impl FnOnce(u32) -> Cart) -> (u32, Cart) {
        let mut orders = self.orders.borrow_mut();
        let number = orders.len() as u32;
        (number, orders.push_mut(Order { cart: cart(number), attempts: Vec::new() }).cart)
    }

    /// For a buyer who has no other order.
    pub fn place_alone(&self, line: Line, hold_seconds: u16) -> u32 {
        self.place(|order| Cart { hold_seconds, ..Cart::new((1 << 31) + order, line) }).0
    }

    fn leave_unpaid(&self, order: u32, cart: &Cart) {
        let drops = cart.lines.iter().filter_map(Line::sale).filter(|sale| *sale >= FIRST_DROP);
        self.unpaid.borrow_mut().extend(drops.map(|sale| (sale, order)));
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
        let call = Call::new(self.catalog, order, &cart, verb);
        let answer = match route {
            Route::Api(api) => {
                let reply = self.apis[api].send(&call.http(), limit).await;
                reply.map(|reply| wire::http_answer(reply.status, reply.is_replay, &reply.body))
            }
            Route::Psql => self.psql.call(&call.sql(), limit).await?.map(|row| wire::sql_answer(&row)),
        };
        let answer = answer.unwrap_or(Answer::Unknown("no answer"));
        let attempt = Attempt { verb, route, follows, ended: self.elapsed(), answer };
        self.orders.borrow_mut()[order as usize].attempts.push(attempt);
        Ok(answer)
    }

    /// Never gives up, and takes the routes in turn. None for a refusal.
    async fn persist(&self, order: u32, verb: Verb, routes: &[Route], limit: Duration) -> Result<Option<State>> {
        let started = Instant::now();
        for &route in routes.iter().cycle() {
            match self.attempt(order, verb, route, limit).await? {
                Answer::Done { view, .. } => return Ok(Some(view.state)),
                Answer::Refused(_) => break,
                Answer::Unknown(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
            ensure!(started.elapsed() < TIMEOUT, "{verb:?} of order-{order} gets no answer");
        }
        Ok(None)
    }

    async fn wait_for_turn(&self, order: u32, routes: &[Route], limit: Duration) -> Result<Option<State>> {
        let mut state = None;
        until(&format!("order-{order} has had its turn"), async || {
            state = self.persist(order, Verb::Read, routes, limit).await?;
            Ok(state != Some(State::Queued))
        })
        .await?;
        Ok(state)
    }

    fn api_routes(&self) -> Vec<Route> {
        (0..self.apis.len()).map(Route::Api).collect()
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
