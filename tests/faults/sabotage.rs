//! Defects planted in the real system, to show that the checker finds them from outside.

use anyhow::Result;
use clap::ValueEnum;

use crate::check::Rule;
use crate::system::node::Node;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Sabotage {
    /// Commits do not wait for the standby, and a loss stops no sale
    AsynchronousStandby,
    /// `earmark.refund` does not recognise its key
    ForgetfulRefund,
    /// `earmark.reserve` holds for an hour
    EndlessHold,
    /// Each sale has a unit more than it should
    ExtraUnit,
    /// Each sale, or each group of sizes, allows a buyer a unit more than it should
    LooseLimit,
    /// The daily limit does
    LooseDay,
    /// Each access code has a use more
    LooseCode,
    /// A paced queue serves all at once
    NoPace,
    /// A draw goes by another seed than it publishes
    RiggedDraw,
}

impl Sabotage {
    pub fn breaks(self) -> Rule {
        match self {
            Self::AsynchronousStandby => Rule::Lost,
            Self::ForgetfulRefund => Rule::Doubled,
            Self::EndlessHold => Rule::Stranded,
            Self::ExtraUnit => Rule::Oversold,
            Self::LooseLimit | Self::LooseDay | Self::LooseCode => Rule::LimitPassed,
            Self::NoPace => Rule::TooFast,
            Self::RiggedDraw => Rule::OutOfTurn,
        }
    }

    /// Puts a fault into the text of a function. The other kinds are in the set-up.
    pub async fn rewrite_function(self, primary: &mut Node) -> Result<()> {
        let (function, pattern, fault) = match self {
            Self::AsynchronousStandby => ("earmark_core.stop_shop", r"\nbegin\n", r"\&return;"),
            Self::ForgetfulRefund => ("earmark.refund", r"\nbegin\n", r"\&key := gen_random_uuid() || key;"),
            Self::EndlessHold => ("earmark.reserve", r"\nbegin\n", r"\&hold_seconds := 3600;"),
            Self::RiggedDraw => ("earmark_core.lot", r"p_seed \|\|", r"reverse(p_seed) ||"),
            _ => return Ok(()),
        };
        let text = format!("pg_get_functiondef('{function}'::regproc)");
        let rewrite = format!("execute regexp_replace({text}, '{pattern}', '{fault}')");
        primary.ask(&format!("do $$ begin set local search_path = earmark_core; {rewrite}; end $$")).await.map(drop)
    }
}
