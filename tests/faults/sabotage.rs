//! Defects planted in the real system, to show that the checker finds them from outside.

use anyhow::Result;
use clap::ValueEnum;

use crate::check::Rule;
use crate::system::node::Node;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Sabotage {
    /// Commits do not wait for the standby
    AsynchronousStandby,
    /// `earmark.refund` does not recognise its key
    ForgetfulRefund,
    /// `earmark.reserve` holds for an hour
    EndlessHold,
    /// Each sale has a unit more than it should
    ExtraUnit,
    /// Each sale allows a buyer a unit more than it should
    LooseLimit,
}

impl Sabotage {
    pub fn breaks(self) -> Rule {
        match self {
            Self::AsynchronousStandby => Rule::Lost,
            Self::ForgetfulRefund => Rule::Doubled,
            Self::EndlessHold => Rule::Stranded,
            Self::ExtraUnit => Rule::Oversold,
            Self::LooseLimit => Rule::LimitPassed,
        }
    }

    /// Puts a faulty statement at the start of a public function. The other kinds are in the set-up.
    pub async fn rewrite_function(self, primary: &mut Node) -> Result<()> {
        let (function, statement) = match self {
            Self::ForgetfulRefund => ("refund", "key := gen_random_uuid() || key;"),
            Self::EndlessHold => ("reserve", "hold_seconds := 3600;"),
            _ => return Ok(()),
        };
        let text = format!("pg_get_functiondef('earmark.{function}'::regproc)");
        let rewrite = format!(r"do $$ begin execute regexp_replace({text}, '\nbegin\n', '\&{statement}'); end $$");
        primary.ask(&rewrite).await.map(drop)
    }
}
