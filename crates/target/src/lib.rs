//! Every matcher, once, for jobs, top files and access rules. Nothing here does I/O.

mod compound;
mod facts;
mod matcher;
mod nodegroup;
mod top;

use brine_data::{Error, ErrorKind, Map, Result, Value, bail, path};

pub use top::TopEntry;

use compound::Parser;
use facts::Source;
use matcher::Matcher;

/// The minion that a target is held against. Facts are asked for one top-level key at a time, and only when the
/// answer depends on them.
pub trait Subject {
    fn id(&self) -> &str;
    fn grain(&self, name: &str) -> Result<Option<Value>>;
    fn pillar(&self, key: &str) -> Result<Option<Value>>;

    /// Asked only for a target whose key starts with `*`.
    fn all_grains(&self) -> Result<Map> {
        bail!("a grain target cannot start with '*' here")
    }

    /// Asked only for a target whose key starts with `*`.
    fn all_pillar(&self) -> Result<Map> {
        bail!("a pillar target cannot start with '*' here")
    }
}

/// A minion whose facts are all at hand.
#[derive(Clone, Copy, Debug)]
pub struct Known<'a> {
    pub id: &'a str,
    pub grains: &'a Map,
    pub pillar: &'a Map,
}

impl Subject for Known<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.grains.get(name).cloned())
    }

    fn pillar(&self, key: &str) -> Result<Option<Value>> {
        Ok(self.pillar.get(key).cloned())
    }

    fn all_grains(&self) -> Result<Map> {
        Ok(self.grains.clone())
    }

    fn all_pillar(&self) -> Result<Map> {
        Ok(self.pillar.clone())
    }
}

/// A parsed target, with nodegroups expanded.
#[derive(Clone, Debug)]
pub struct Target(Matcher);

impl Target {
    /// `kind` is Salt's `tgt_type`: glob, pcre, list, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, ipcidr,
    /// nodegroup or compound.
    pub fn parse(expression: &Value, kind: &str, delimiter: &str, nodegroups: &Map) -> Result<Target> {
        let (target, problems) = Target::parse_tolerantly(expression, kind, delimiter, nodegroups);
        problems.into_iter().next().map_or(Ok(target), Err)
    }

    /// For top files and templates, where Salt carries on: a faulty term matches nobody, and so does a compound
    /// target that cannot be read as a whole. The caller reports the problems.
    pub fn parse_tolerantly(expression: &Value, kind: &str, delimiter: &str, nodegroups: &Map) -> (Target, Vec<Error>) {
        Target::parse_by(Parser::new(nodegroups), expression, kind, delimiter)
    }

    /// For a target from someone who must not read pillar: `password:a*` would give a secret away letter by letter,
    /// so pillar terms match whole values only. Those in a nodegroup stay as the operator wrote them.
    pub fn parse_with_exact_pillar(expression: &Value, kind: &str, nodegroups: &Map) -> Result<Target> {
        let mut parser = Parser::new(nodegroups);
        parser.exact_pillar = true;
        let (target, problems) = Target::parse_by(parser, expression, kind, path::DELIMITER);
        problems.into_iter().next().map_or(Ok(target), Err)
    }

    fn parse_by(mut parser: Parser, expression: &Value, kind: &str, delimiter: &str) -> (Target, Vec<Error>) {
        let matcher = parser.target(expression, kind, delimiter);
        let matcher = parser.tolerate(matcher);
        let in_context = |error: Error| error.within(format_args!("invalid target '{expression}'"));
        (
            Target(matcher),
            parser.problems.into_iter().map(|error| in_context(error).of_kind(ErrorKind::Usage)).collect(),
        )
    }

    pub fn matches(&self, subject: &dyn Subject) -> Result<bool> {
        self.0.matches(subject)
    }

    /// The ids that a list target names, so that unknown ones can be reported.
    pub fn listed_ids(&self) -> Option<&[String]> {
        if let Matcher::List { ids, .. } = &self.0 { Some(ids) } else { None }
    }

    pub fn reads_grains(&self) -> bool {
        self.0.reads(Source::Grains)
    }

    pub fn reads_pillar(&self) -> bool {
        self.0.reads(Source::Pillar)
    }
}
