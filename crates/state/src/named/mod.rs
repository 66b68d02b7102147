//! Named results: which states have a `register`, and which wait for them because they refer to one.

mod syntax;

use brine_data::args::{Strictness, bind};
use brine_data::{Args, Arguments, Error, ErrorKind, Map, Result, Value, error};

pub use syntax::MARK;
pub(crate) use syntax::{Form, Piece, Reference, Written, texts};

use crate::high::Files;
use crate::{Chunk, HashMap};

/// What a state's `register` says.
#[derive(Arguments, Clone, Debug)]
pub struct Register {
    pub name: String,
    #[arg(default)]
    pub secret: bool,
}

impl Register {
    /// `None` also for a value that is no attempt at a name: a state of the tree's own may have such an argument.
    pub fn of(low: &Map) -> Result<Option<Register>> {
        let settings: Map = match low.get("register") {
            Some(Value::Str(name)) => return Ok(Some(Register { name: name.clone(), secret: false })),
            Some(Value::Map(settings)) => settings.clone(),
            Some(Value::List(items)) => items.iter().filter_map(Value::as_map).flatten().collect(),
            _ => return Ok(None),
        };
        // A flag beside the name may be a misspelt `secret`, which must not pass.
        let fits = |(key, value): (&Value, &Value)| key.as_str() == Some("name") || matches!(value, Value::Bool(_));
        let is_meant = settings.contains_key("name") && settings.len() <= 2 && settings.iter().all(fits);
        if !is_meant && !settings.contains_key("secret") {
            return Ok(None);
        }
        bind(Args::named(settings), Strictness::Refuse, &drop).map(Some).map_err(|error| error.within("register"))
    }

    /// Sets the name of a result apart from the IDs and names of states.
    pub fn label(name: &str) -> String {
        format!("{MARK}{name})")
    }

    pub fn is_secret(low: &Map) -> bool {
        Register::of(low).is_ok_and(|register| register.is_some_and(|register| register.secret))
    }
}

/// The names of one program.
#[derive(Default)]
pub(crate) struct Names {
    /// The states that register each name.
    sources: HashMap<String, Vec<usize>>,
    pub written: Written,
}

impl Names {
    /// Mistakes come with the number of their state.
    pub fn gather(chunks: &[Chunk], files: &Files) -> (Names, Vec<(usize, Error)>) {
        let (mut names, mut mistakes) = (Names::default(), Vec::new());
        for (number, chunk) in chunks.iter().enumerate() {
            match Register::of(&chunk.low) {
                Ok(Some(Register { name, .. })) => names.sources.entry(name).or_default().push(number),
                Ok(None) => {}
                Err(error) => mistakes.push((number, error)),
            }
        }
        for file in &files.0 {
            // High data has no text to tell references from data by.
            if file.source.path.is_empty() && !names.sources.is_empty() {
                names.written.note(MARK.as_bytes());
            }
            names.written.note(&file.source.bytes);
        }
        (names, mistakes)
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.sources.contains_key(name)
    }

    /// The one state that registers `name`, or one for each of its `names`.
    pub fn sources(&self, name: &str, chunks: &[Chunk]) -> Result<&[usize]> {
        let Some(sources) = self.sources.get(name) else {
            let mut known: Vec<&str> = self.sources.keys().map(String::as_str).collect();
            known.sort_unstable();
            let there =
                if known.is_empty() { "none is".to_owned() } else { format!("these are: {}", known.join(", ")) };
            let error = error!("no result is registered as '{name}' in this run; {there}");
            return Err(error.suggesting(name, known).of_kind(ErrorKind::Usage));
        };
        let first = &chunks[sources[0]];
        let is_sibling =
            |other: &Chunk| first.shares("register") && (&other.id, &other.module) == (&first.id, &first.module);
        match sources[1..].iter().map(|number| &chunks[*number]).find(|other| !is_sibling(other)) {
            Some(other) => Err(error!("both '{}' and '{}' register '{name}'", first.id, other.id)
                .with_hint("give each its own name")
                .of_kind(ErrorKind::Usage)),
            None => Ok(sources),
        }
    }
}
