//! The one error type: what went wrong, where, how it was reached, and what to try.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
    /// The imports and includes that led to `location`, innermost first.
    chain: Vec<Location>,
    hint: Option<String>,
    /// It matters only within the process.
    #[serde(skip)]
    is_outage: bool,
}

/// What callers tell apart, mostly to choose an exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The arguments do not fit the function.
    Usage,
    /// No such function, or not on this host.
    Unavailable,
    /// The pillar could not be compiled.
    Pillar,
    /// A file changed on the master after the job was published.
    Superseded,
    #[serde(other)]
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    /// Counted from 1.
    pub line: Option<usize>,
    /// Numbered source lines around `line`, ready to print.
    pub excerpt: Option<String>,
}

/// Builds an [`Error`] as `format!` builds a string.
#[macro_export]
macro_rules! error {
    ($($format:tt)*) => { $crate::Error::new(format!($($format)*)) };
}

/// Returns early with an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::error!($($format)*).into()) };
}

impl Error {
    pub fn new(message: impl Into<String>) -> Error {
        let (kind, message) = (ErrorKind::Failed, message.into());
        Error(Box::new(Details { kind, message, location: None, chain: Vec::new(), hint: None, is_outage: false }))
    }

    pub fn of_kind(mut self, kind: ErrorKind) -> Error {
        self.0.kind = kind;
        self
    }

    /// The first location given is where the fault is; each later one is a step on the way there.
    pub fn at(mut self, location: Location) -> Error {
        match self.0.location {
            None => self.0.location = Some(location),
            Some(_) => self.0.chain.push(location),
        }
        self
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Error {
        self.0.hint = Some(hint.into());
        self
    }

    /// Adds a hint if one of `known` is spelt nearly like `given`.
    pub fn suggesting<'a>(self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        match crate::text::nearest(given, known) {
            Some(nearest) => self.with_hint(format!("did you mean '{nearest}'?")),
            None => self,
        }
    }

    /// Puts what was being done before the message.
    pub fn within(mut self, context: impl fmt::Display) -> Error {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Marks it as coming from a database that is away, which may pass by itself.
    #[doc(hidden)]
    pub fn of_outage(mut self) -> Error {
        self.0.is_outage = true;
        self
    }

    #[doc(hidden)]
    pub fn is_outage(&self) -> bool {
        self.0.is_outage
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    pub fn chain(&self) -> &[Location] {
        &self.0.chain
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

impl Location {
    const LINES_AROUND: usize = 2;
    const LONGEST_LINE: usize = 160;

    pub fn file(file: impl Into<String>) -> Location {
        Location { file: file.into(), line: None, excerpt: None }
    }

    pub fn line(file: impl Into<String>, line: usize) -> Location {
        Location { line: Some(line), ..Location::file(file) }
    }

    /// A line of `source`, quoted with its neighbours.
    pub fn quoting(file: impl Into<String>, line: usize, source: &str) -> Location {
        let last = line + Self::LINES_AROUND;
        let width = last.to_string().len();
        let numbered = (1..=last).zip(source.lines()).skip(line.saturating_sub(Self::LINES_AROUND + 1));
        let rows: Vec<String> = numbered
            .map(|(number, text)| {
                let marker = if number == line { '>' } else { ' ' };
                let text: String = text.chars().take(Self::LONGEST_LINE).collect();
                format!("  {marker} {number:>width$} | {text}").trim_end().to_owned()
            })
            .collect();
        Location { excerpt: (!rows.is_empty()).then(|| rows.join("\n")), ..Location::line(file, line) }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        if let Some(location) = self.location() {
            write!(f, "\n  at {location}")?;
            if let Some(excerpt) = &location.excerpt {
                write!(f, "\n{excerpt}")?;
            }
        }
        for step in self.chain() {
            write!(f, "\n  from {step}")?;
        }
        self.hint().map_or(Ok(()), |hint| write!(f, "\n  hint: {hint}"))
    }
}

impl std::error::Error for Error {}

/// Turns a foreign error into ours by saying what was being done. There is no bare `From`, so that no
/// "permission denied" can reach a user without its path. For our own errors use [`Error::within`], which
/// keeps their kind and location.
pub trait Context<T> {
    fn context<C: fmt::Display>(self, doing: impl FnOnce() -> C) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for std::result::Result<T, E> {
    fn context<C: fmt::Display>(self, doing: impl FnOnce() -> C) -> Result<T> {
        self.map_err(|cause| Error::new(format!("{}: {cause}", doing())))
    }
}
