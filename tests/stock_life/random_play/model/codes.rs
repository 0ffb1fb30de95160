//! The model's access codes.

use serde_json::{Value, json};

use super::carts::Wanted;
use super::orders::Order;
use super::sales::{Sale, has_passed};
use super::{Checked, Model, Outcome, list, require};

#[derive(Clone)]
pub struct Code {
    pub shown: Value,
    max_uses: usize,
    is_past: bool,
    revoked: bool,
}

pub fn code_key(code: &Value) -> Option<String> {
    code.as_str().map(|code| code.to_lowercase().replace([' ', '-'], ""))
}

impl Sale {
    pub fn needs_code(&self) -> bool {
        self.fields["code_required"] == true || (self.fields["presale_at"].is_string() && !self.has_started())
    }

    pub(super) fn create_codes(&mut self, args: &Value) -> Outcome {
        require(!self.ended, "sale_ended")?;
        let (max_uses, is_past) = (args["max_uses"].as_u64().unwrap_or(1) as usize, has_passed(&args["expires_at"]));
        for shown in list(&args["codes"]) {
            let code = Code { shown: shown.clone(), max_uses, is_past, revoked: false };
            require(self.codes.insert(code_key(shown).unwrap(), code).is_none(), "invalid_request")?;
        }
        Ok(false)
    }

    pub(super) fn revoke_code(&mut self, code: &Value) -> Outcome {
        let code = self.codes.get_mut(&code_key(code).unwrap()).ok_or("not_found")?;
        Ok(std::mem::replace(&mut code.revoked, true))
    }
}

impl Model {
    pub fn uses(&self, sale: &str, code: &str) -> usize {
        let with_code = self.orders.values().filter(|order| order.is_live() && order.code.as_deref() == Some(code));
        with_code.filter(|order| order.uses.contains(sale)).count()
    }

    /// The sales of these lines that need a code, and in which the order has no use yet.
    pub(super) fn doors(&self, order: &Order, lines: &[Wanted]) -> Vec<String> {
        let sales = lines.iter().flat_map(|line| line.sale.clone());
        sales.filter(|sale| self.sales[sale].needs_code() && !order.uses.contains(sale)).collect()
    }

    pub(super) fn use_code(&mut self, order: &mut Order, sales: Vec<String>) -> Checked {
        let refusal = |name: &String| {
            let sale = &self.sales[name];
            let Some(key) = &order.code else {
                return (sale.fields["code_required"] == true).then_some("code_required");
            };
            match sale.codes.get(key).filter(|code| !code.revoked && !code.is_past) {
                Some(code) => (self.uses(name, key) >= code.max_uses).then_some("code_used_up"),
                None => Some("code_invalid"),
            }
        };
        let refusals = sales.iter().filter_map(|sale| Some((refusal(sale)?, json!({"sale": sale})))).collect();
        let is_revoked = |sale| order.code.iter().flat_map(|key| self.sales[sale].codes.get(key)).any(|c| c.revoked);
        self.note("a revoked code", sales.iter().any(is_revoked));
        self.refuse_any(refusals)?;
        order.uses.extend(sales.into_iter().filter(|_| order.code.is_some()));
        Ok(())
    }
}
