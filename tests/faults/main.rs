//! The fault test.

fn main() {}
