//! Every route and function, with every role and with the credentials of another shop; and where secrets show.

mod function_table;
mod functions;
mod grants;
mod keys;
mod route_table;
mod routes;
mod secrets;
pub mod shop;
pub mod snapshot;
