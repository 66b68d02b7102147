//! Faults in sealed pillar. Message and excerpt may quote what belongs to others, so a minion is told only the
//! place and a reference, which the master turns back into the whole error on the way to the operator.

use std::collections::HashMap;

use brine_cache::{Digest, Vault};
use brine_data::{Error, ErrorKind, Location, Result, Value, error};
use parking_lot::Mutex;

const MESSAGE: &str = "the master cannot compile this minion's pillar";
const HINT: &str = "the master's log has the whole error, with the reference ";
const REFERENCE_LENGTH: usize = 16;

/// Past this, older errors are only in the log.
const MOST_BYTES: usize = 16 << 20;

pub(super) struct Withheld {
    /// Keeps a minion from testing guesses at an error's text against its reference.
    secret: [u8; 32],
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    by_reference: HashMap<String, String>,
    bytes: usize,
}

impl Withheld {
    pub fn new() -> Result<Withheld> {
        Ok(Withheld { secret: Vault::new_secret()?, kept: Mutex::default() })
    }

    /// What `minion` may know of `error`. `whole` is its text for the operator.
    pub fn withhold(&self, minion: &str, error: &Error, whole: String) -> Error {
        if error.kind() == ErrorKind::Superseded {
            return error!("the pillar tree changed while it was being read").of_kind(ErrorKind::Superseded);
        }
        let mut reference = Digest::of(&[whole.as_bytes(), &self.secret].concat()).to_string();
        reference.truncate(REFERENCE_LENGTH);
        tracing::error!("the pillar of {minion} cannot be compiled (reference {reference}): {whole}");
        let withheld = Error::new(MESSAGE).of_kind(ErrorKind::Pillar).with_hint(format!("{HINT}{reference}"));
        self.kept.lock().add(reference, whole);
        let places = error.location().into_iter().chain(error.chain());
        places.fold(withheld, |withheld, place| withheld.at(Location { excerpt: None, ..place.clone() }))
    }

    pub fn reveal(&self, value: &mut Value) {
        match value {
            Value::Str(text) => {
                if let Some((range, whole)) = self.find_in(text) {
                    text.replace_range(range, &format!("{MESSAGE}: {whole}"));
                }
            }
            Value::List(items) => items.iter_mut().for_each(|item| self.reveal(item)),
            Value::Map(map) => map.values_mut().for_each(|item| self.reveal(item)),
            _ => {}
        }
    }

    /// Cuts what `reveal` has put in, and the rest of that text with it.
    pub fn conceal(value: &mut Value) {
        match value {
            Value::Str(text) => {
                if let Some(start) = text.find(&format!("{MESSAGE}: ")) {
                    text.truncate(start + MESSAGE.len());
                }
            }
            Value::List(items) => items.iter_mut().for_each(Withheld::conceal),
            Value::Map(map) => map.values_mut().for_each(Withheld::conceal),
            _ => {}
        }
    }

    fn find_in(&self, text: &str) -> Option<(std::ops::Range<usize>, String)> {
        let start = text.find(MESSAGE)?;
        let end = start + text[start..].find(HINT)? + HINT.len() + REFERENCE_LENGTH;
        let whole = self.kept.lock().by_reference.get(text.get(end - REFERENCE_LENGTH..end)?)?.clone();
        Some((start..end, whole))
    }
}

impl Kept {
    fn add(&mut self, reference: String, whole: String) {
        if self.by_reference.contains_key(&reference) {
            return;
        }
        if self.bytes > MOST_BYTES {
            *self = Kept::default();
        }
        self.bytes += whole.len();
        self.by_reference.insert(reference, whole);
    }
}
