//! Text as people save and misspell it.

use std::borrow::Cow;

use crate::Result;

/// A state, pillar or config file as text: any BOM dropped, UTF-16 decoded, line ends made LF.
/// Any other encoding is an error that names `file` and the line.
pub fn decode<'a>(_file: &str, _bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    todo!()
}

/// The one of `known` that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = (given.len() / 3).max(1);
    let scored = known.into_iter().map(|candidate| (strsim::osa_distance(given, candidate), candidate));
    scored.filter(|(distance, _)| *distance <= tolerance).min().map(|(_, candidate)| candidate)
}
