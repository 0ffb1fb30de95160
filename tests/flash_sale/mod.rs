//! A sale from stocking to payment, under races, bad input and faults.

mod crowd;
