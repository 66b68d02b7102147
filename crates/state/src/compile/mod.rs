//! From high data to low states in the order they run.

mod chunk;
mod extend;
mod graph;
mod index;
mod inverse;
mod listen;
mod order;
mod reference;

use brine_data::{Error, Map};

pub use chunk::Chunk;
pub(crate) use graph::{Graph, Need, Node};
pub(crate) use listen::Listening;

use crate::High;
use crate::high::{Files, Place};

#[derive(Clone, Copy)]
pub struct CompileOptions<'a> {
    /// Whether a module has any reaction to `watch`. For one that has none, `watch` is `require`.
    pub reacts: &'a dyn Fn(&str) -> bool,
    pub disabled_requisites: &'a [String],
}

/// Low states and their order. It may be run only if it has no [`Program::errors`].
pub struct Program {
    pub(crate) files: Files,
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) graph: Graph,
    pub(crate) sequence: Vec<Node>,
    pub(crate) listening: Vec<Listening>,
    errors: Vec<Error>,
    warnings: Vec<Error>,
}

pub fn compile(high: High, options: CompileOptions) -> Program {
    let High { files, mut blocks, extends, excludes, errors } = high;
    let mut problems = Problems { files: &files, complete: errors.is_empty(), errors, warnings: Vec::new() };
    let excluded = extend::Excluded::new(&excludes);
    extend::apply(&mut blocks, extends, &excluded, &mut problems);
    inverse::apply(&mut blocks, &excluded, options, &mut problems);
    blocks.retain(|id, block| !excluded.covers(id, block));

    let mut chunks = chunk::expand(blocks, options, &mut problems);
    let mut index = index::Index::new(&chunks, &files);
    let graph = Graph::link(&chunks, &mut index, options, &mut problems);
    let listening = listen::link(&chunks, &mut index, &mut problems);
    let sequence = order::sort(&mut chunks, &graph, &mut problems);
    let Problems { errors, warnings, .. } = problems;
    Program { files, chunks, graph, sequence, listening, errors, warnings }
}

impl Program {
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    /// What has no effect, though its author meant it to have one.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// References of `listen` and `listen_in` to no state. As in Salt they fail at the end of a run, not before it.
    pub fn dangling_listeners(&self) -> impl Iterator<Item = &Error> {
        self.listening.iter().filter_map(|listening| listening.dangling.as_ref()).map(|dangling| &dangling.error)
    }

    /// Each state once, in the order they were declared.
    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    /// Places `error` at an argument of `chunk`, or else at the state itself.
    pub fn locate(&self, error: Error, chunk: &Chunk, argument: Option<&str>) -> Error {
        self.files.locate(error, argument.map_or(chunk.place(), |key| chunk.place_of(key, None)))
    }

    /// The states and their requisites in Graphviz's language.
    pub fn to_dot(&self) -> String {
        let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let keys: Vec<String> = self.chunks.iter().map(|chunk| quoted(&chunk.key())).collect();
        let mut lines = vec!["digraph G {".to_owned()];
        for (chunk, key) in self.chunks.iter().zip(&keys) {
            let name = if chunk.name == chunk.id { String::new() } else { format!("\n({})", chunk.name) };
            let label = quoted(&format!("{}\n{}{name}", chunk.function, chunk.id));
            lines.push(format!(r#"  "{key}" [label="{label}"];"#));
        }
        for (number, key) in keys.iter().enumerate() {
            for need in self.graph.needs(Node::state(number)) {
                lines.push(format!(r#"  "{}" -> "{key}" [label="{}"];"#, keys[need.on.chunk], need.kind.keyword()));
            }
        }
        lines.push("}".to_owned());
        lines.join("\n")
    }

    /// As `state.show_lowstate` gives it: the target of a `prereq` appears twice, as it is planned twice.
    pub fn low_states(&self) -> Vec<Map> {
        let show = |node: &Node| {
            let chunk = &self.chunks[node.chunk];
            let mut low = chunk.low.clone();
            low.extend(self.files.included_from(chunk.file));
            let marks = [("__prereq__", self.graph.is_probed(node.chunk)), ("__prerequiring__", chunk.has("prereq"))];
            low.extend(marks.into_iter().filter(|(_, set)| *set));
            low
        };
        self.sequence.iter().map(show).collect()
    }
}

/// Where the passes of the compiler put what they find.
struct Problems<'a> {
    files: &'a Files,
    /// False once any declaration has been lost to an error.
    complete: bool,
    errors: Vec<Error>,
    warnings: Vec<Error>,
}

impl Problems<'_> {
    fn error(&mut self, error: Error, place: Place) {
        let error = self.files.locate(error, place);
        // Each of a state's `names` would otherwise repeat it.
        if !self.errors.iter().rev().take(16).any(|known| *known == error) {
            self.errors.push(error);
        }
    }

    fn warn(&mut self, warning: Error, place: Place) {
        self.warnings.push(self.files.locate(warning, place));
    }

    /// Reports a reference to no state, unless that state may be in a part that could not be read.
    fn missing(&mut self, error: impl FnOnce() -> Error, place: Place) {
        if self.complete {
            self.error(error(), place);
        }
    }

    /// Whether to search for a likely fix, which takes a pass over all states.
    fn worth_a_hint(&self) -> bool {
        self.errors.len() < 50
    }
}
