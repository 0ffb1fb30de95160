//! `earmark demo`.
