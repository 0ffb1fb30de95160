//! Payments, keys and retention: nothing that is owed or needed is lost.
