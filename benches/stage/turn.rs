//! One contender's turn.

use std::time::Duration;

use super::host::Stage;
use crate::contender::Contender;

#[derive(Clone, Copy)]
pub struct Turn {
    pub contender: Contender,
    pub pool: usize,
    pub warm_up: Duration,
    pub duration: Duration,
}

impl Turn {
    pub fn untuned(stage: &Stage, contender: Contender) -> Self {
        let options = &stage.options;
        Self {
            contender,
            pool: options.pool.map_or(contender.untuned_pool(), usize::from),
            warm_up: Duration::from_millis(options.size(500, 100)),
            duration: options.duration(5),
        }
    }
}
