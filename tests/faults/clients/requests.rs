//! Each request in HTTP and in SQL. The two mean the same, so a retry may take either way.

use super::http::Request;
use crate::history::{Cart, Line, Verb};

fn lines_json(lines: &[Line]) -> String {
    let line = |line: &Line| format!(r#"{{"sku":"SKU-{}","quantity":{}}}"#, line.item, line.units);
    format!("[{}]", lines.iter().filter(|line| line.units > 0).map(line).collect::<Vec<_>>().join(","))
}

fn one_unit_json(cart: &Cart) -> String {
    lines_json(&[Line { units: 1, ..cart.terms.lines[0] }])
}

pub fn http(order: u32, cart: &Cart, verb: Verb) -> Request {
    let Cart { terms, hold_seconds, waitlist } = cart;
    let post = |action: &str, body| Request::new(format!("POST /v1/reservations/order-{order}/{action}"), body);
    match verb {
        Verb::Reserve => {
            let sale = terms.sale.map(|sale| format!(r#""sale":"sale-{sale}","#)).unwrap_or_default();
            let (buyer, lines) = (terms.buyer, lines_json(&terms.lines));
            let how = format!(r#""hold_seconds":{hold_seconds},"waitlist":{waitlist}"#);
            let body = format!(r#"{{"id":"order-{order}","buyer":"buyer-{buyer}",{sale}"lines":{lines},{how}}}"#);
            Request::new("POST /v1/reservations".into(), body)
        }
        Verb::Confirm(payment) => post("confirm", format!(r#"{{"payment":"pay-{order}-{payment}"}}"#)),
        Verb::Release => post("release", String::new()),
        Verb::Refund(key) => Request {
            key: Some(format!("refund-{order}-{key}")),
            ..post("refunds", format!(r#"{{"lines":{}}}"#, one_unit_json(cart)))
        },
        Verb::Read => Request::new(format!("GET /v1/reservations/order-{order}"), String::new()),
    }
}

pub fn sql(order: u32, cart: &Cart, verb: Verb) -> String {
    let Cart { terms, hold_seconds, waitlist } = cart;
    let id = format!("id => 'order-{order}'");
    match verb {
        Verb::Reserve => {
            let sale = terms.sale.map(|sale| format!("sale => 'sale-{sale}', ")).unwrap_or_default();
            let (buyer, lines) = (terms.buyer, lines_json(&terms.lines));
            let how = format!("hold_seconds => {hold_seconds}, waitlist => {waitlist}");
            format!("reserve({id}, buyer => 'buyer-{buyer}', {sale}lines => '{lines}', {how})")
        }
        Verb::Confirm(payment) => format!("confirm({id}, payment => 'pay-{order}-{payment}')"),
        Verb::Release => format!("release({id})"),
        Verb::Refund(key) => format!("refund(key => 'refund-{order}-{key}', {id}, lines => '{}')", one_unit_json(cart)),
        Verb::Read => format!("get_reservation({id})"),
    }
}
