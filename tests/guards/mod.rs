//! Keys, secrets and budgets are safe by default.
