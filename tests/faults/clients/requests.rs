//! Each request in HTTP and in SQL. The two mean the same, so a retry may take either way.

use super::http::Request;
use crate::catalog::{Catalog, Mode, mode, substitute};
use crate::history::{Cart, Item, Line, Lines, Location, Verb};

/// A request's fields, each with its name and value in JSON and in SQL.
#[derive(Default)]
struct Fields {
    json: Vec<String>,
    sql: Vec<String>,
}

impl Fields {
    fn text(self, name: &str, text: Option<String>) -> Self {
        text.into_iter().fold(self, |fields, text| fields.add((name, &format!("\"{text}\"")), (name, &text)))
    }

    fn json(self, name: &str, json: impl ToString) -> Self {
        self.add((name, &json.to_string()), (name, &json.to_string()))
    }

    fn add(mut self, json: (&str, &str), sql: (&str, &str)) -> Self {
        self.json.push(format!("\"{}\":{}", json.0, json.1));
        self.sql.push(format!(", {} => '{}'", sql.0, sql.1));
        self
    }
}

pub struct Call {
    order: u32,
    verb: Verb,
    key: Option<String>,
    fields: Fields,
}

pub fn location_name(location: Location) -> String {
    if location == 0 { "main".into() } else { format!("depot-{location}") }
}

/// A line names its sale only where that is not the reservation's, as is all that version 0.1.0 takes.
fn lines_json(lines: Lines, own_sale: Option<Item>) -> String {
    let line = |line: Line| {
        let fields = Fields::default()
            .text("sku", Some(format!("SKU-{}", line.item)))
            .json("quantity", line.units.quantity)
            .text("location", (line.location > 0).then(|| location_name(line.location)));
        let fields = match line.sale() {
            sale if sale == own_sale => fields,
            None => fields.json("sale", "null"),
            Some(sale) => fields.text("sale", Some(format!("sale-{sale}"))),
        };
        format!("{{{}}}", fields.json.join(","))
    };
    format!("[{}]", lines.iter().map(line).collect::<Vec<_>>().join(","))
}

impl Call {
    pub fn new(catalog: Catalog, order: u32, cart: &Cart, verb: Verb) -> Self {
        let (first, own_sale) = (cart.first_line().item, cart.first_line().sale());
        let one = |item| lines_json(Lines::of(&[Line::ordinary(item, 1)]), None);
        let with_lines = |lines: Lines| {
            let is_presale = lines.iter().filter_map(Line::sale).any(|sale| mode(sale) == Mode::Presale);
            let code = is_presale.then(|| format!("code-{}", catalog.code(order)));
            Fields::default().json("lines", lines_json(lines, own_sale)).text("code", code)
        };
        let (key, fields) = match verb {
            Verb::Reserve => {
                let fields = with_lines(cart.lines)
                    .text("buyer", Some(format!("buyer-{}", cart.buyer)))
                    .text("sale", own_sale.map(|sale| format!("sale-{sale}")))
                    .json("hold_seconds", cart.hold_seconds)
                    .json("waitlist", cart.waitlist);
                (None, fields)
            }
            Verb::Amend => (Some(0), with_lines(cart.amended)),
            Verb::Confirm(payment) => (None, Fields::default().text("payment", Some(format!("pay-{order}-{payment}")))),
            Verb::Refund(key) | Verb::Ship(key) | Verb::Return(key) => {
                (Some(key), Fields::default().json("lines", one(first)))
            }
            Verb::Exchange => {
                let (from, to) = (one(first), one(substitute(first)));
                (
                    Some(0),
                    Fields::default().add(("from", &from), ("from_lines", &from)).add(("to", &to), ("to_lines", &to)),
                )
            }
            Verb::Release | Verb::Read => (None, Fields::default()),
        };
        Self { order, verb, key: key.map(|key| format!("{}-{order}-{key}", function(verb))), fields }
    }

    pub fn http(mut self) -> Request {
        let path = format!("/v1/reservations/order-{}", self.order);
        let target = match self.verb {
            Verb::Reserve => {
                self.fields = self.fields.text("id", Some(format!("order-{}", self.order)));
                "POST /v1/reservations".into()
            }
            Verb::Amend => format!("PUT {path}/lines"),
            Verb::Confirm(_) => format!("POST {path}/confirm"),
            Verb::Release => format!("POST {path}/release"),
            Verb::Refund(_) => format!("POST {path}/refunds"),
            Verb::Ship(_) => format!("POST {path}/fulfillments"),
            Verb::Return(_) => format!("POST {path}/returns"),
            Verb::Exchange => format!("POST {path}/exchanges"),
            Verb::Read => return Request::new(format!("GET {path}"), String::new()),
        };
        Request { target, key: self.key, body: format!("{{{}}}", self.fields.json.join(",")) }
    }

    pub fn sql(self) -> String {
        let arguments = self.fields.text("key", self.key).sql.concat();
        format!("{}(id => 'order-{}'{arguments})", function(self.verb), self.order)
    }
}

pub fn function(verb: Verb) -> &'static str {
    match verb {
        Verb::Reserve => "reserve",
        Verb::Amend => "amend",
        Verb::Confirm(_) => "confirm",
        Verb::Release => "release",
        Verb::Refund(_) => "refund",
        Verb::Ship(_) => "fulfill",
        Verb::Return(_) => "take_return",
        Verb::Exchange => "exchange",
        Verb::Read => "get_reservation",
    }
}
