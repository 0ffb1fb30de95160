//! One test binary, with a file for each behaviour.

mod access;
mod activity;
mod admission;
mod browser;
mod citus;
mod database_url;
mod delivery;
mod demo;
mod door;
mod embedded;
mod failover;
mod feed;
mod flash_sale;
mod guards;
mod hosts;
mod imports;
mod interfaces;
mod limits;
mod money;
mod observing;
mod overload;
mod release;
mod sql_lint;
mod stock_life;
mod support;
mod waiting;
