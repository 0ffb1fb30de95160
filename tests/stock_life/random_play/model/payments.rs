//! The model's payments that have bought nothing.

const PENDING: &str = "stale_version";
const STRAY: &str = "not_found";

#[derive(Clone)]
struct Entry {
    payment: String,
    id: String,
    code: &'static str,
}

/// In the order in which they were refused.
#[derive(Clone, Default)]
pub struct Payments(Vec<Entry>);

impl Payments {
    fn owed(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(|entry| ![PENDING, STRAY].contains(&entry.code))
    }

    pub fn earlier_refusal(&self, payment: &str, id: &str) -> Option<&'static str> {
        self.owed().filter(|entry| entry.payment == payment).min_by_key(|entry| entry.id != id).map(|entry| entry.code)
    }

    pub fn is_owed_for(&self, id: &str) -> bool {
        self.owed().any(|entry| entry.id == id)
    }

    pub fn implied(&self, id: &str) -> Option<String> {
        let named = self.0.iter().filter(|entry| entry.id == id).map(|entry| &entry.payment);
        named.min_by_key(|payment| self.earlier_refusal(payment, id).is_some()).cloned()
    }

    pub fn refuse(&mut self, payment: &str, id: &str, code: &'static str) {
        let is_same = |entry: &Entry| entry.payment == payment && entry.id == id;
        if !self.owed().any(is_same) && !self.0.iter().any(|entry| is_same(entry) && entry.code == code) {
            self.0.push(Entry { payment: payment.into(), id: id.into(), code });
        }
    }

    pub fn spend(&mut self, payment: &str) {
        self.0.retain(|entry| entry.payment != payment || entry.code != STRAY);
    }

    pub fn is_pending(&self, id: &str) -> bool {
        self.0.iter().any(|entry| entry.id == id && entry.code == PENDING)
    }

    /// The hold is over, perhaps paid by one of those that waited for it.
    pub fn close(&mut self, id: &str, paid_by: Option<&String>, code: &'static str) {
        let mut pending: Vec<_> = self.0.extract_if(.., |entry| entry.id == id && entry.code == PENDING).collect();
        pending.sort_by(|a, b| a.payment.cmp(&b.payment));
        for entry in pending.iter().filter(|entry| Some(&entry.payment) != paid_by) {
            self.refuse(&entry.payment, id, code);
        }
    }

    /// The default list, or that of the stray ones.
    pub fn listed(&self, stray: bool) -> Vec<[&str; 3]> {
        let entries = self.0.iter().filter(|entry| entry.code != PENDING && (entry.code == STRAY) == stray);
        let mut rows: Vec<_> = entries.map(|entry| [&*entry.payment, &*entry.id, entry.code]).collect();
        rows.sort();
        rows
    }
}
