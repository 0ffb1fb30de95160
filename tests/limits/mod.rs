//! Every limit in docs/limits.md, just below it and just above.
