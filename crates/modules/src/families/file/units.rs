//! Sizes and ages as people write them.

use std::time::{SystemTime, UNIX_EPOCH};

use brine_data::{Result, error};

pub(super) const DAY: f64 = 86_400.0;

/// In seconds since 1970.
pub(super) fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// The bytes in a size, and those in its unit. `10M` and `10MiB` count in 1024s, `10MB` in 1000s.
pub(super) fn size(text: &str) -> Result<(u64, u64)> {
    let wrong = || error!("'{text}' is not a size such as 10M");
    let (number, unit) = split_number(text).ok_or_else(wrong)?;
    let unit = unit.trim().to_ascii_lowercase();
    let (prefix, base) = match unit.strip_suffix("ib") {
        Some(prefix) => (prefix, 1024_u64),
        None => unit.strip_suffix('b').map_or((unit.as_str(), 1024), |prefix| (prefix, 1000)),
    };
    let power = ["", "k", "m", "g", "t", "p", "e"].iter().position(|known| *known == prefix).ok_or_else(wrong)?;
    let factor = base.pow(power as u32);
    Ok(((number * factor as f64) as u64, factor))
}

/// The seconds in a span such as `1w2d3h4m5s`.
pub(super) fn interval(text: &str) -> Result<f64> {
    let wrong = || error!("'{text}' is not a span such as 1w2d3h");
    let (mut rest, mut seconds) = (text, 0.0);
    loop {
        let (number, after) = split_number(rest).ok_or_else(wrong)?;
        let mut letters = after.trim_start().chars();
        let unit = match letters.next().map(|letter| letter.to_ascii_lowercase()) {
            Some('w') => 7.0 * DAY,
            Some('d') => DAY,
            Some('h') => 3600.0,
            Some('m') => 60.0,
            Some('s') => 1.0,
            _ => return Err(wrong()),
        };
        (rest, seconds) = (letters.as_str().trim(), seconds + number * unit);
        if rest.is_empty() {
            return Ok(seconds);
        }
    }
}

fn split_number(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    Some((text.strip_suffix(rest)?.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_spans_are_read_with_their_units() {
        let bytes = ["7", "7b", "1.5k", "2 MB", "2MiB"].map(|text| size(text).unwrap().0);
        assert_eq!(bytes, [7, 7, 1536, 2_000_000, 2 << 20]);
        assert_eq!(interval("1w 2d3h").unwrap(), 9.0 * DAY + 10_800.0);
        assert!(["", "k", "1x", "1..2"].iter().all(|text| size(text).is_err() && interval(text).is_err()));
    }
}
