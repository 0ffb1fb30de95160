//! Quantities, as people and programs write them.

use super::Decimal;
use super::record::{Cell, UNCALCULATED};
use super::text::{self, is_digits, quoted};

const MAX_QUANTITY: i64 = 1_000_000_000;

/// Words for "pieces". Any other unit, such as boxes or kg, would change the number's meaning.
pub(super) const UNITS: &[&str] =
    &["pcs", "pc", "pieces", "units", "unit", "each", "ea", "stück", "stk", "件", "个", "個"];

/// The texts complete a sentence about the cell.
#[derive(Debug, PartialEq)]
pub(super) enum Quantity {
    Whole(u32),
    Negative,
    Invalid(String),
    /// Such as `1,800`; `Numbers::settle` decides once the whole file is read.
    Ambiguous(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Value {
    Whole(i64),
    Fraction,
}

/// Reads one file's numbers, and learns its decimal mark from those that can be read one way only.
pub(super) struct Numbers {
    stated: Option<Decimal>,
    comma_separated: bool,
    saw_decimal_point: bool,
    saw_decimal_comma: bool,
    /// Until then, `5,000` may come from a column that shows three decimals.
    saw_other_than_three_zeros: bool,
}

impl Numbers {
    pub fn new(stated: Option<Decimal>, comma_separated: bool) -> Self {
        Self {
            stated,
            comma_separated,
            saw_decimal_point: false,
            saw_decimal_comma: false,
            saw_other_than_three_zeros: false,
        }
    }

    pub fn read(&mut self, cell: &Cell) -> Quantity {
        match cell {
            Cell::Text(text) | Cell::Verbatim(text) => self.read_text(text::trim(text)),
            Cell::Number(number, _) => {
                // A formula leaves 11.999999999999998 where the sheet shows 12.
                let is_whole = (number - number.round()).abs() < 1e-7;
                let value = match is_whole {
                    true => Value::Whole(number.round() as i64),
                    false => Value::Fraction,
                };
                judge(value, || number.to_string())
            }
            Cell::Other(what) => Quantity::Invalid(format!("is {what}, not a number")),
            Cell::Decorated(value, _) => self.read(value),
            Cell::Uncalculated => Quantity::Invalid(UNCALCULATED.into()),
        }
    }

    fn read_text(&mut self, written: &str) -> Quantity {
        let shown = || quoted(written);
        if is_digits(written) {
            self.saw_other_than_three_zeros = true;
            return judge(Value::Whole(written.parse().unwrap_or(i64::MAX)), shown);
        }
        if let Some(value) = exact_scientific(written) {
            return judge(value, shown);
        }
        let plain = normalize(written);
        self.saw_other_than_three_zeros |= !plain.ends_with(",000");
        let readings = (parse(&plain, Decimal::Point), parse(&plain, Decimal::Comma));
        let value = match (self.stated, readings) {
            (_, (None, None)) => return not_a_number(written),
            (Some(Decimal::Point), (value, _)) | (Some(Decimal::Comma), (_, value)) => value,
            (None, (Some(point), Some(comma))) if point != comma => {
                return Quantity::Ambiguous(plain);
            }
            (None, (point, comma)) => {
                self.saw_decimal_point |= comma.is_none();
                self.saw_decimal_comma |= point.is_none();
                point.or(comma)
            }
        };
        match value {
            Some(value) => judge(value, shown),
            None => Quantity::Invalid(format!("{} does not fit the `decimal` option", shown())),
        }
    }

    pub fn settle(&self, ambiguous: &str) -> Quantity {
        let commas_group = self.comma_separated && self.saw_other_than_three_zeros;
        let decimal = match (self.saw_decimal_point, self.saw_decimal_comma) {
            (true, false) => Some(Decimal::Point),
            (false, true) => Some(Decimal::Comma),
            (false, false) if commas_group && ambiguous.contains(',') => Some(Decimal::Point),
            _ => None,
        };
        if let Some(value) = decimal.and_then(|decimal| parse(ambiguous, decimal)) {
            return judge(value, || quoted(ambiguous));
        }
        let (mark, for_thousands, for_fraction) = match ambiguous.contains(',') {
            true => ("comma", "point", "comma"),
            false => ("point", "comma", "point"),
        };
        Quantity::Invalid(format!(
            "{} is ambiguous: set the `decimal` option to {for_thousands} if it means {}, \
             or to {for_fraction} if the {mark} starts a fraction",
            quoted(ambiguous),
            ambiguous.replace([',', '.'], ""),
        ))
    }
}

fn judge(value: Value, shown: impl Fn() -> String) -> Quantity {
    match value {
        Value::Whole(..0) => Quantity::Negative,
        Value::Whole(whole @ 0..=MAX_QUANTITY) => Quantity::Whole(whole as u32),
        Value::Whole(_) => Quantity::Invalid(format!("{} is over the limit of {MAX_QUANTITY}", shown())),
        Value::Fraction => Quantity::Invalid(format!("{} is not a whole number", shown())),
    }
}

fn not_a_number(written: &str) -> Quantity {
    let fault = if text::is_scientific(written) {
        "is in scientific notation, which may have lost digits; write it in full"
    } else if written.starts_with('+') {
        "looks like a change; write the count itself"
    } else {
        "is not a number; write one, or leave the cell blank to change nothing"
    };
    Quantity::Invalid(format!("{} {fault}", quoted(written)))
}

/// `2.5E+01` shows every digit. `1.23E+05` may be 123456, rounded to fit a column.
fn exact_scientific(written: &str) -> Option<Value> {
    if !text::is_scientific(written) {
        return None;
    }
    let (mantissa, exponent) = written.split_once(['E', 'e'])?;
    let digits = mantissa.replace(['.', ','], "");
    let whole_digits = usize::from(exponent.parse::<u8>().ok()?) + 1;
    let (whole, fraction) = digits.split_at_checked(whole_digits)?;
    parse(&format!("{whole}.{fraction}0"), Decimal::Point)
}

/// ASCII digits and marks, without a guarding apostrophe or a unit.
fn normalize(written: &str) -> String {
    const LONGER_THAN_ANY_NUMBER: usize = 64;
    if written.chars().nth(LONGER_THAN_ANY_NUMBER).is_some() {
        return String::new();
    }
    let to_ascii = |c: char| match c {
        '−' => '-',
        '’' => '\'',
        c if c.is_whitespace() => ' ',
        c => text::narrow(c).to_ascii_lowercase(),
    };
    let plain: String = written.chars().map(to_ascii).collect();
    let plain = text::text_formula(&plain).unwrap_or(&plain);
    let plain = plain.strip_prefix('\'').unwrap_or(plain);
    let without_unit = UNITS.iter().find_map(|unit| plain.strip_suffix(unit));
    without_unit.unwrap_or(plain).trim_end().to_owned()
}

fn parse(plain: &str, decimal: Decimal) -> Option<Value> {
    let (decimal_mark, group_mark) = match decimal {
        Decimal::Point => ('.', ','),
        Decimal::Comma => (',', '.'),
    };
    let (sign, unsigned) = plain.strip_prefix('-').map_or((1, plain), |n| (-1, n));
    let (whole, fraction) = unsigned.split_once(decimal_mark).unwrap_or((unsigned, "0"));
    let is_grouped = |mark| is_grouped_by(whole, mark);
    let is_valid = is_digits(whole) || [group_mark, ' ', '\''].into_iter().any(is_grouped);
    if !is_valid || !is_digits(fraction) {
        return None;
    }
    if fraction.bytes().any(|digit| digit != b'0') {
        return Some(Value::Fraction);
    }
    let digits = whole.bytes().filter(u8::is_ascii_digit);
    let magnitude = digits.fold(0_i64, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
    Some(Value::Whole(sign * magnitude))
}

/// `1,234,567`, or `12,34,567` as in India.
fn is_grouped_by(whole: &str, mark: char) -> bool {
    let groups: Vec<&str> = whole.split(mark).collect();
    let [first, middle @ .., last] = groups.as_slice() else {
        return false;
    };
    let fits = |size| first.len() <= size && middle.iter().all(|group| group.len() == size);
    groups.iter().all(|group| is_digits(group)) && !first.starts_with('0') && last.len() == 3 && (fits(3) || fits(2))
}
