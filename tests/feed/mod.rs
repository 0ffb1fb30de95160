//! The feed, its consumers and retention.
