//! Judges a queue: was everyone served in their turn?

use chrono::{DateTime, Utc};

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Paid,
    LetGo,
    Expired,
    Rejected { all_was_sold: bool },
}

/// What became of one entry.
pub struct Turn {
    pub buyer: u32,
    /// False for a buyer whose first answer, and with it the position, was lost.
    pub has_known_place: bool,
    /// By the database's clock.
    pub served_at: Option<DateTime<Utc>>,
    pub ending: Ending,
}

#[derive(Default)]
pub struct Turns {
    pub served: u64,
    pub let_go: u64,
    pub expired: u64,
    pub rejected: u64,
    /// Of those, for another reason than that all was sold.
    pub rejected_otherwise: u64,
    /// Served before someone who stood ahead of them, or instead.
    pub out_of_turn: u64,
}

impl Turns {
    /// Takes them in the order of the queue.
    pub fn of(queue: &[Turn]) -> Self {
        let (mut turns, mut latest) = (Self::default(), DateTime::<Utc>::MIN_UTC);
        for turn in queue {
            turns.served += u64::from(turn.served_at.is_some());
            match turn.ending {
                Ending::Paid => {}
                Ending::LetGo => turns.let_go += 1,
                Ending::Expired => turns.expired += 1,
                Ending::Rejected { all_was_sold } => {
                    turns.rejected += 1;
                    turns.rejected_otherwise += u64::from(!all_was_sold);
                }
            }
            if turn.has_known_place {
                let served_at = turn.served_at.unwrap_or(DateTime::<Utc>::MAX_UTC);
                turns.out_of_turn += u64::from(served_at < latest);
                latest = latest.max(served_at);
            }
        }
        turns
    }

    pub fn were_fair(&self) -> bool {
        self.out_of_turn + self.rejected_otherwise == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turn(second: Option<i64>) -> Turn {
        let ending = if second.is_some() { Ending::Paid } else { Ending::Rejected { all_was_sold: true } };
        Turn { buyer: 1, has_known_place: true, served_at: second.and_then(DateTime::from_timestamp_secs), ending }
    }

    #[test]
    fn whoever_passes_another_is_counted() {
        let judge = |seconds: [Option<i64>; 4]| Turns::of(&seconds.map(turn)).out_of_turn;
        assert_eq!(judge([Some(1), Some(1), Some(2), None]), 0);
        assert_eq!(judge([Some(1), Some(3), Some(2), None]), 1);
        assert_eq!(judge([None, Some(1), Some(2), None]), 2);
        assert!(!Turns::of(&[turn(Some(2)), turn(Some(1))]).were_fair());
        assert!(Turns::of(&[Turn { has_known_place: false, ..turn(None) }, turn(Some(1))]).were_fair());
        assert!(!Turns::of(&[Turn { ending: Ending::Rejected { all_was_sold: false }, ..turn(None) }]).were_fair());
    }
}
