//! The order id and the buyer that an order number stands for.

use std::fmt;

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub enum Ids {
    /// Scattered over the indexes, as UUIDs are
    Random,
    /// Each after the last, which keeps inserts at the end of the indexes
    Rising,
}

/// A prefix and sixteen hexadecimal digits, whichever kind it is.
pub struct Name(&'static str, u64);

impl Ids {
    pub fn order(self, number: u64) -> Name {
        Name("o-", self.digits(number, 0x9E37_79B9_7F4A_7C15))
    }

    pub fn buyer(self, number: u64) -> Name {
        Name("u-", self.digits(number, 0xD1B5_4A32_D192_ED03))
    }

    pub fn payment(self, number: u64) -> Name {
        Name("p-", self.digits(number, 0x8CB9_2BA7_2F3D_8DD7))
    }

    /// With an odd multiplier each step can be undone, so no two numbers share a name.
    fn digits(self, number: u64, multiplier: u64) -> u64 {
        let mix = |bits: u64| (bits ^ (bits >> 32)).wrapping_mul(multiplier);
        match self {
            Self::Random => mix(mix(mix(number + 1))),
            Self::Rising => number,
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:016x}", self.0, self.1)
    }
}
