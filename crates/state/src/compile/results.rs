//! A state that refers to a named result waits for the state that registers it.

use brine_data::{Error, Value, error};

use super::{Chunk, Graph, Missing, Problems};
use crate::named::{MARK, Names, Register, texts};

/// These are read before a state starts or after it is over.
const FIXED: [&str; 7] = ["register", "order", "parallel", "failhard", "no_log", "onfail_stop", "fire_event"];

/// Also returns the references that will fail their states.
pub(super) fn link(chunks: &[Chunk], graph: &mut Graph, problems: &mut Problems) -> (Names, Vec<Error>) {
    let (names, mistakes) = Names::gather(chunks, problems.files);
    for (number, error) in mistakes {
        problems.error(error, chunks[number].place_of("register", None));
    }
    let mut dangling = Vec::new();
    if names.is_empty() && names.written.is_empty() {
        return (names, dangling);
    }
    for (number, chunk) in chunks.iter().enumerate() {
        if chunk.low.contains_key("register") && matches!(Register::of(&chunk.low), Ok(None)) {
            problems
                .warn(error!("'register' takes a name, so nothing is registered"), chunk.place_of("register", None));
        }
        for (key, value) in chunk.arguments().filter(|(_, value)| !texts(value).is_empty()) {
            let place = chunk.place_of(key, None);
            for text in texts(value) {
                names.written.pieces(text).err().into_iter().for_each(|error| problems.error(error, place));
            }
            if let Some(name) = unwritten(&names, value) {
                let warning =
                    error!("a reference to '{name}' is left as text, because no SLS file of the run holds it");
                problems.warn(warning.with_hint("data and imported templates cannot refer to a result"), place);
            }
            for reference in names.written.references(value) {
                match names.sources(reference.name, chunks) {
                    _ if FIXED.contains(&key) => problems.error(error!("'{key}' cannot refer to a result"), place),
                    Ok(sources) => graph.add_unless_named(number, sources, place),
                    Err(error) if problems.complete => {
                        if !names.has(reference.name) {
                            let missing = Missing { module: None, target: Register::label(reference.name) };
                            problems.missing.insert(error.message().to_owned(), missing);
                        }
                        super::push_unless_repeated(&mut dangling, problems.files.locate(error, place));
                    }
                    Err(_) => {}
                }
            }
        }
    }
    (names, dangling)
}

fn unwritten<'a>(names: &Names, value: &'a Value) -> Option<&'a str> {
    let rests = texts(value).into_iter().flat_map(|text| text.split(MARK).skip(1));
    let strangers = rests.filter(|rest| !names.written.covers(rest));
    strangers.filter_map(|rest| rest.split([':', '|', ')']).next()).find(|name| names.has(name))
}
