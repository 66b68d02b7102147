//! From high data to low states in the order they run.

mod chunk;
mod extend;
mod graph;
mod index;
mod inverse;
mod labels;
mod listen;
mod order;
mod reference;
mod results;

use brine_data::{Error, Map};

pub use chunk::Chunk;
pub(crate) use graph::{Graph, Link, Node};
pub(crate) use listen::Listening;

use reference::{Among, Reference};

use crate::high::{Files, Place};
use crate::named::Names;
use crate::{HashMap, High};

#[derive(Clone, Copy)]
pub struct CompileOptions<'a> {
    /// Whether a module has any reaction to `watch`. For one that has none, `watch` is `require`.
    pub reacts: &'a dyn Fn(&str) -> bool,
    /// Whether `beacon: True` on a state with this function adds its module's `mod_beacon` to the run.
    pub takes_beacon: &'a dyn Fn(&str) -> bool,
    pub disabled_requisites: &'a [String],
}

/// Low states and their order. It may be run only if it has no [`Program::errors`].
pub struct Program {
    pub(crate) files: Files,
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) graph: Graph,
    pub(crate) sequence: Vec<Node>,
    pub(crate) listening: Vec<Listening>,
    pub(crate) names: Names,
    dangling_references: Vec<Error>,
    errors: Vec<Error>,
    warnings: Vec<Error>,
    missing: HashMap<String, Missing>,
}

/// The target of a reference to no state.
pub struct Missing {
    /// The module of the state, if the reference gives one; or `sls`.
    pub module: Option<String>,
    /// An ID, a name or a pattern, or the [label](crate::Register::label) of a result.
    pub target: String,
}

pub fn compile(high: High, options: CompileOptions) -> Program {
    let High { files, mut blocks, extends, excludes, errors } = high;
    let mut problems = Problems {
        files: &files,
        complete: errors.is_empty(),
        errors,
        warnings: Vec::new(),
        missing: HashMap::default(),
    };
    let excluded = extend::Excluded::new(&excludes);
    extend::apply(&mut blocks, extends, &excluded, &mut problems);
    inverse::apply(&mut blocks, &excluded, options, &mut problems);
    blocks.retain(|id, block| !excluded.covers(id, block));

    let mut chunks = chunk::expand(blocks, options, &mut problems);
    let written = chunks.len();
    let wants_beacon = |chunk: &&Chunk| chunk.has("beacon") && (options.takes_beacon)(&chunk.function);
    let beacons: Vec<Chunk> = chunks.iter().filter(wants_beacon).map(Chunk::beacon).collect();
    chunks.extend(beacons);
    // A beacon has its state's name, but no requisite means it.
    let mut index = index::Index::new(&chunks[..written], &files);
    let mut graph = Graph::link(&chunks, &mut index, options, &mut problems);
    let (names, dangling_references) = results::link(&chunks, &mut graph, &mut problems);
    let listening = listen::link(&chunks, &mut index, &mut problems);
    let sequence = order::sort(&mut chunks, &graph, &mut problems);
    let Problems { errors, warnings, missing, .. } = problems;
    Program { files, chunks, graph, sequence, listening, names, dangling_references, errors, warnings, missing }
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

    /// References to a result that no state registers, or that several do. Each fails its state when that starts.
    pub fn dangling_references(&self) -> &[Error] {
        &self.dangling_references
    }

    /// What `error` says is not in the run, if it is such an error.
    pub fn missing(&self, error: &Error) -> Option<&Missing> {
        self.missing.get(error.message())
    }

    /// The environment and path of each file that was read, whether or not it rendered.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.0.iter().map(|file| (file.source.environment.as_str(), file.source.path.as_str()))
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
            for (kind, target) in self.graph.targets(Node::state(number)) {
                lines.push(format!(r#"  "{}" -> "{key}" [label="{}"];"#, keys[target.chunk], kind.keyword()));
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
    /// By the message that reports each.
    missing: HashMap<String, Missing>,
}

#[derive(Clone, Copy)]
enum Consequence {
    Error,
    Warning,
}

impl Problems<'_> {
    fn error(&mut self, error: Error, place: Place) {
        push_unless_repeated(&mut self.errors, self.files.locate(error, place));
    }

    fn warn(&mut self, warning: Error, place: Place) {
        push_unless_repeated(&mut self.warnings, self.files.locate(warning, place));
    }

    /// Reports a reference to no state, unless that state may be in a part that could not be read.
    fn missing(
        &mut self,
        consequence: Consequence,
        target: Reference,
        place: Place,
        error: impl FnOnce(&Self) -> Error,
    ) {
        if self.complete {
            let error = self.about_missing(target, error(self), place);
            match consequence {
                Consequence::Error => push_unless_repeated(&mut self.errors, error),
                Consequence::Warning => push_unless_repeated(&mut self.warnings, error),
            }
        }
    }

    fn about_missing(&mut self, reference: Reference, error: Error, place: Place) -> Error {
        let module = (reference.among != Among::All).then(|| reference.module().to_owned());
        self.missing.insert(error.message().to_owned(), Missing { module, target: reference.target.to_owned() });
        self.files.locate(error, place)
    }

    /// Whether to search for a likely fix, which takes a pass over all states.
    fn worth_a_hint(&self) -> bool {
        self.missing.len() < 50
    }
}

/// Each of a state's `names` would otherwise repeat it.
fn push_unless_repeated(known: &mut Vec<Error>, error: Error) {
    if !known.iter().rev().take(16).any(|known| *known == error) {
        known.push(error);
    }
}
