//! The master's `store`. A database's URL may hold a password, so it is kept apart from the values that templates,
//! runners and dumps show, and is cut out of excerpts.

use std::fmt;

use brine_data::{Error, Location, Map};

const KEY: &str = "store";
const EMBEDDED: &str = "embedded";
const MASK: &str = "**********";
const SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];

#[derive(Clone, Default, PartialEq)]
pub(crate) struct DatabaseUrl(pub String);

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

pub(crate) fn is_shared(values: &Map) -> bool {
    values.get(KEY).is_some_and(|store| store.as_str() != Some(EMBEDDED))
}

/// Leaves a mask in its place. Nothing of it stays, since a damaged URL may have its password anywhere.
pub(crate) fn take_url(values: &mut Map) -> DatabaseUrl {
    if !is_shared(values) {
        return DatabaseUrl::default();
    }
    let url = values.get(KEY).map(ToString::to_string).unwrap_or_default();
    values.insert(KEY, format!("{}{MASK}", SCHEMES[0]));
    DatabaseUrl(url)
}

/// For an error that quotes a configuration file.
pub(crate) fn without_urls(error: Error) -> Error {
    let Some(place @ Location { excerpt: Some(excerpt), .. }) = error.location() else { return error };
    let cut = |line: &str| match SCHEMES.iter().filter_map(|scheme| Some(line.find(scheme)? + scheme.len())).min() {
        Some(end) => format!("{}{MASK}", &line[..end]),
        None => line.to_owned(),
    };
    let excerpt = Some(excerpt.lines().map(cut).collect::<Vec<_>>().join("\n"));
    let clean = Error::new(error.message()).of_kind(error.kind()).at(Location { excerpt, ..place.clone() });
    error.hint().into_iter().fold(clean, Error::with_hint)
}
