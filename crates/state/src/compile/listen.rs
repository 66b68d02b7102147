//! Who listens to whom.

use std::sync::Arc;

use brine_data::{Error, Value};

use super::index::Index;
use super::reference::Among;
use super::{Chunk, Consequence, Problems};

/// One item of a `listen` or `listen_in`.
pub(crate) struct Listening {
    /// The state that it is written in.
    pub declared_by: usize,
    /// A change in any of these...
    pub sources: Arc<[usize]>,
    /// ...makes all of these react.
    pub listeners: Arc<[usize]>,
    pub dangling: Option<Dangling>,
}

/// A reference to no state.
pub(crate) struct Dangling {
    pub module: String,
    pub target: String,
    pub error: Error,
}

pub(super) fn link<'a>(chunks: &'a [Chunk], index: &mut Index<'a>, problems: &mut Problems) -> Vec<Listening> {
    let mut all = Vec::new();
    for (number, chunk) in chunks.iter().enumerate() {
        for key in ["listen", "listen_in"] {
            if key == "listen_in" && chunk.low.get(key).is_none_or(Value::is_null) {
                continue;
            }
            for (reference, place) in Index::references(chunk, key, problems) {
                let (own, others) = (Arc::from([number]), index.find(reference));
                let mut dangling = None;
                if others.is_empty() && problems.complete {
                    let error = |problems: &Problems| index.no_target(chunk, reference, problems);
                    if reference.among == Among::All {
                        problems.missing(Consequence::Warning, reference, place, error);
                    } else {
                        let (module, target) = (reference.module().to_owned(), reference.target.to_owned());
                        let error = problems.about_missing(reference, error(problems), place);
                        dangling = Some(Dangling { module, target, error });
                    }
                }
                let (sources, listeners) = if key == "listen" { (others, own) } else { (own, others) };
                all.push(Listening { declared_by: number, sources, listeners, dangling });
            }
        }
    }
    all
}
