//! A sale from stocking to payment, under races, bad input and faults.

mod audit;
mod availability;
mod bad_input;
mod checks;
mod constraints;
mod crowd;
mod expiry;
mod from_sql;
mod locks;
mod mixed;
mod operations;
mod payments;
mod plans;
mod replays;
mod start;
pub mod steps;
mod windows;
