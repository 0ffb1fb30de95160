//! What buyers ask for.

use rand::RngExt;
use rand::rngs::SmallRng;

use super::Clients;
use crate::catalog::{COUNTED, FIRST_DROP, KIT, PLENTIFUL, POPULAR, SCARCE, is_queue};
use crate::history::{Cart, DEPOT, Line, Lines};

pub fn choose(clients: &Clients, order: u32, random: &mut SmallRng) -> Cart {
    let units = random.random_range(1..=2);
    let drops = clients.drops.borrow();
    let sale = drops[random.random_range(0..drops.len())];
    let (size, popular) = (Line::of_sale(sale + random.random_range(0..2), 1), Line::of_sale(POPULAR, units));
    let [plenty, more, scarce] = [PLENTIFUL[0], PLENTIFUL[1], SCARCE].map(|item| Line::ordinary(item, units));
    // A drop in which buyers wait takes no second line, and no amendment into it.
    let extra = if is_queue(sale) { scarce } else { size };
    let (lines, amended, waitlist): (&[Line], &[Line], _) =
        match random.random_range(0..if clients.is_old_version.get() { 80 } else { 100 }) {
            0..22 => (&[popular], &[Line::of_sale(POPULAR, 3 - units)], false),
            22..32 => (&[plenty], &[plenty, extra], false),
            32..39 => (&[Line { location: DEPOT, ..more }, plenty], &[more], false),
            39..45 => (&[more, scarce], &[more, Line::ordinary(SCARCE, 3 - units)], false),
            45..49 => (&[Line::ordinary(SCARCE, 1)], &[], true),
            49..53 => (&[Line::ordinary(COUNTED, units)], &[], false),
            // It takes what an ended drop has handed back from those who pay late.
            53..54 => (&[Line::ordinary((size.item - 2).max(FIRST_DROP), 1)], &[], false),
            54..80 => (&[size], &[size, plenty], random.random_bool(0.2)),
            80..86 => (&[Line::ordinary(KIT, units)], &[Line::ordinary(KIT, 1), plenty], false),
            86..90 => (&[plenty, extra], &[plenty], false),
            90..95 => (&[Line::of_sale(POPULAR, 1), extra], &[popular], false),
            _ => (&[extra, Line::of_sale(POPULAR, 1)], &[], false),
        };
    Cart {
        // Neighbouring orders share buyers, and so race for one limit.
        buyer: order / 6 + random.random_range(0..3),
        lines: Lines::of(lines),
        amended: Lines::of(amended),
        hold_seconds: random.random_range(1..=2),
        waitlist,
    }
}
