//! Stock files.
