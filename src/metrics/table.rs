//! Values by name, in a map that only grows, and so can be read without a lock.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::iter::successors;
use std::sync::OnceLock;

pub struct Table<V, const CHAINS: usize>([OnceLock<Box<Entry<V>>>; CHAINS]);

struct Entry<V> {
    name: Box<str>,
    value: V,
    next: OnceLock<Box<Self>>,
}

impl<V, const CHAINS: usize> Default for Table<V, CHAINS> {
    fn default() -> Self {
        Self([const { OnceLock::new() }; CHAINS])
    }
}

impl<V: Default, const CHAINS: usize> Table<V, CHAINS> {
    /// Adds the name where it is new, for good: it must never be a caller's free text.
    pub fn get(&self, name: &str) -> &V {
        let hash = if CHAINS == 1 { 0 } else { BuildHasherDefault::<DefaultHasher>::new().hash_one(name) };
        let mut link = &self.0[hash as usize % CHAINS];
        loop {
            let entry =
                link.get_or_init(|| Box::new(Entry { name: name.into(), value: V::default(), next: OnceLock::new() }));
            if *entry.name == *name {
                return &entry.value;
            }
            link = &entry.next;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &V)> {
        let entries = self.0.iter().flat_map(|first| successors(first.get(), |entry| entry.next.get()));
        entries.map(|entry| (&*entry.name, &entry.value))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use super::*;

    #[test]
    fn threads_that_add_the_same_names_share_their_values() {
        let table = Table::<AtomicU64, 4>::default();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..200).for_each(|n| _ = table.get(&n.to_string()).fetch_add(1, Ordering::Relaxed)));
            }
        });
        assert_eq!(table.iter().map(|(_, count)| count.load(Ordering::Relaxed)).collect::<Vec<_>>(), [4; 200]);
    }
}
