//! Measures a caller's JSON as Postgres will print it, so that HTTP and SQL keep the same limits.

use super::MAX_DEPTH;

const MAX_EXPONENT: i64 = 400;

/// Walks well-formed JSON. Answers its size without spacing, and with exponents written out.
pub fn check_storable(json: &str) -> Result<usize, String> {
    let (mut rest, mut depth, mut size) = (json, 0, 0);
    while let Some(first) = rest.bytes().next() {
        let mut length = 1;
        match first {
            b'"' => {
                let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
                let text = strings.next().and_then(Result::ok).ok_or("must be valid Unicode")?;
                if text.contains('\0') {
                    return Err("must not contain NUL".into());
                }
                length = strings.byte_offset();
                size += text.bytes().map(escaped_size).sum::<usize>() + 2;
            }
            b'-' | b'0'..=b'9' => {
                length = rest.find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c)).unwrap_or(rest.len());
                size += number_size(&rest[..length])?;
            }
            b' ' | b'\t' | b'\r' | b'\n' => {}
            other => {
                depth = depth + usize::from(matches!(other, b'[' | b'{')) - usize::from(matches!(other, b']' | b'}'));
                if depth > MAX_DEPTH {
                    return Err(format!("must be at most {MAX_DEPTH} levels deep"));
                }
                size += 1;
            }
        }
        rest = &rest[length..];
    }
    Ok(size)
}

fn escaped_size(byte: u8) -> usize {
    match byte {
        b'"' | b'\\' | b'\x08' | b'\x0c' | b'\n' | b'\r' | b'\t' => 2,
        ..b' ' => 6,
        _ => 1,
    }
}

fn number_size(number: &str) -> Result<usize, String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let exponent = exponent.parse().ok().filter(|exponent| (-MAX_EXPONENT..=MAX_EXPONENT).contains(exponent));
    let exponent: i64 = exponent.ok_or_else(|| format!("has an exponent beyond ±{MAX_EXPONENT}"))?;
    let decimals = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64) - exponent;
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).skip_while(|digit| *digit == b'0').count() as i64;
    let before_point = if digits == 0 { 1 } else { (digits - decimals).max(1) + i64::from(number.starts_with('-')) };
    Ok((before_point + if decimals > 0 { decimals + 1 } else { 0 }) as usize)
}
