//! What each release promises to the next.
