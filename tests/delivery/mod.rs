//! Webhooks and brokers.
