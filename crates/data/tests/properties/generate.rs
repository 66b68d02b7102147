//! Random values and text, rich in what trips parsers.

use brine_data::Value;
use fastrand::Rng;

#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "a", "word", " ", "  ", "\n", "\t", "\r", ":", ": ", "-", "- ", "#", " #", "'", "\"", "\\", "[", "]", "{", "}", ",",
    "&a", "*a", "!", "!!str", "|", ">", "%", "@", "?", "? ", "<<", "=", "~", "---", "...", "yes", "null", "0", "08",
    "010", "0x1F", "1_0", "1:30", "1e3", ".5", ".inf", "2002-12-25", "é", "日本", "😀", "\u{85}", "\u{a0}", "\u{2028}",
    "\u{feff}", "\0", "\u{7f}",
];

/// Runs `check` once for each seed.
pub fn cases(count: u64, mut check: impl FnMut(&mut Rng)) {
    (0..count).for_each(|seed| check(&mut Rng::with_seed(seed)));
}

pub fn from_pieces(rng: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..rng.usize(0..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

pub fn text(rng: &mut Rng) -> String {
    let most = if rng.u8(..10) == 0 { 60 } else { 4 };
    from_pieces(rng, AWKWARD, most)
}

/// Anything that JSON can hold.
pub fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 7 } else { 11 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => (rng.i128(..) >> rng.u8(1..128)).into(),
        3 => ((rng.f64() - 0.5) * 10_f64.powi(rng.i32(-30..30))).into(),
        4..=6 => text(rng).into(),
        7 | 8 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => Value::Map((0..rng.usize(..4)).map(|_| (text(rng), value(rng, depth - 1))).collect()),
    }
}

/// `document` with a few pieces cut out or put in, or its end cut off.
pub fn damaged(rng: &mut Rng, document: &str) -> String {
    let mut characters: Vec<char> = document.chars().collect();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=characters.len());
        let end = if rng.u8(..5) == 0 { characters.len() } else { characters.len().min(start + rng.usize(..3)) };
        characters.splice(start..end, from_pieces(rng, AWKWARD, 2).chars());
    }
    characters.into_iter().collect()
}
