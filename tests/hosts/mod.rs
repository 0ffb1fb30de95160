//! Postgres as people really run it.
