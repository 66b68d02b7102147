//! Text as people save and misspell it.

use std::borrow::Cow;

use crate::{Error, Location, Result, error};

/// Far above any real state or pillar file.
pub const MAX_SIZE: usize = 64 << 20;

/// A state, pillar or config file as text: any BOM dropped, UTF-16 decoded, line ends made LF.
/// Any other encoding is an error that names `file` and the line.
pub fn decode<'a>(file: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    check_size(file, bytes.len())?;
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(wrong_encoding("the file is saved as UTF-32", Location::file(file)));
        }
        [0xff, 0xfe, rest @ ..] | rest @ [1..0x80, 0, 1..0x80, 0, ..] => utf16(file, rest, encoding_rs::UTF_16LE)?,
        [0xfe, 0xff, rest @ ..] | rest @ [0, 1..0x80, 0, 1..0x80, ..] => utf16(file, rest, encoding_rs::UTF_16BE)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => Cow::Borrowed(utf8(file, rest)?),
    };
    Ok(if text.contains('\r') { Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n")) } else { text })
}

pub(crate) fn check_size(file: &str, size: usize) -> Result<()> {
    if size > MAX_SIZE {
        return Err(error!("the text is larger than the limit of {} MiB", MAX_SIZE >> 20).at(Location::file(file)));
    }
    Ok(())
}

fn utf16<'a>(file: &str, bytes: &'a [u8], encoding: &'static encoding_rs::Encoding) -> Result<Cow<'a, str>> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
    text.ok_or_else(|| wrong_encoding("the file starts as UTF-16 but is damaged or cut short", Location::file(file)))
}

fn utf8<'a>(file: &str, bytes: &'a [u8]) -> Result<&'a str> {
    std::str::from_utf8(bytes).map_err(|fault| {
        let (valid, invalid) = bytes.split_at(fault.valid_up_to());
        let line = valid.iter().filter(|byte| **byte == b'\n').count() + 1;
        let byte = invalid.first().copied().unwrap_or_default();
        let likely = if bytes.contains(&0) { "binary data" } else { "Latin-1 or Windows-1252" };
        let problem = format!("the file is not UTF-8: the byte 0x{byte:02X} suggests {likely}");
        wrong_encoding(&problem, Location::quoting(file, line, &String::from_utf8_lossy(bytes)))
    })
}

fn wrong_encoding(problem: &str, location: Location) -> Error {
    Error::new(problem).at(location).with_hint("save it with the UTF-8 encoding")
}

/// The one of `known` that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = (given.len() / 3).max(1);
    let scored = known.into_iter().map(|candidate| (strsim::osa_distance(given, candidate), candidate));
    scored.filter(|(distance, _)| *distance <= tolerance).min().map(|(_, candidate)| candidate)
}

/// Lines of at most `width` characters, broken where Python's `textwrap` would: at blanks, after a hyphen inside
/// a word, and anywhere in a word that is too long.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let width = width.max(1);
    let spaced: Vec<char> = text.chars().map(|next| if next.is_ascii_whitespace() { ' ' } else { next }).collect();
    let (mut lines, mut line) = (Vec::<String>::new(), Vec::<char>::new());
    for mut piece in pieces(&spaced) {
        while line.len() + piece.len() > width {
            if piece.len() > width {
                let (head, tail) = piece.split_at(width - line.len());
                line.extend(head);
                piece = tail;
            }
            lines.push(std::mem::take(&mut line).into_iter().collect());
        }
        if !(line.is_empty() && !lines.is_empty() && piece.first() == Some(&' ')) {
            line.extend(piece);
        }
    }
    lines.push(line.into_iter().collect());
    lines.iter().map(|line| line.trim_end().to_owned()).filter(|line| !line.is_empty()).collect()
}

/// Runs of blanks, and words or their hyphenated parts.
fn pieces(text: &[char]) -> Vec<&[char]> {
    let letters =
        |range: std::ops::Range<usize>| text.get(range).is_some_and(|run| run.iter().all(|c| c.is_alphabetic()));
    let starts_piece = |at: &usize| {
        let after_hyphen = *at >= 3 && text[at - 1] == '-' && letters(at - 3..at - 1) && letters(*at..at + 2);
        after_hyphen || (text[at - 1] == ' ') != (text[*at] == ' ')
    };
    let cuts: Vec<usize> = [0].into_iter().chain((1..text.len()).filter(starts_piece)).chain([text.len()]).collect();
    cuts.windows(2).map(|cut| &text[cut[0]..cut[1]]).collect()
}
