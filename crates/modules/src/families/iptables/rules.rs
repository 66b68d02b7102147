//! The states for single rules.

use brine_data::args::NoEffect;
use brine_data::{Arguments, FromValue, Map, Result, Value, bail, error};
use brine_state::{Outcome, Verdict};
use brine_system::Permit;
use brine_system::firewall::Firewall;

use super::saved::{Save, SavedRules};
use super::{Chain, rule};
use crate::{Plan, Reader, Writer, state};

#[derive(Arguments)]
struct Request {
    name: String,
    #[arg(default = "filter")]
    table: String,
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Firewall,
    chain: Option<String>,
    /// Saves all rules: to the system's usual file, or to this path.
    save: Save,
    /// Several rules, each a mapping of this state's arguments. Those above are their defaults.
    rules: Option<Vec<Map>>,
}

/// Adds a rule at the end of a chain, unless the chain has it.
///
/// All other arguments are the tool's options without their dashes, such as `source`, `dport`, `match` and `jump`.
/// `if`, `of`, `proto`, `connstate` and `name_` stand for `-i`, `-o`, `-p`, `--state` and `--name`. A value that starts
/// with `!` or `not ` is negated, and an empty one makes a bare flag.
#[state]
fn append(
    job: &Reader,
    #[arg(flatten)] request: Request,
    _position: NoEffect,
    #[arg(extra)] options: Map,
) -> Result<Plan> {
    plan(job, request, options, None, |_, _| Ok(Action::Append))
}

/// Adds a rule at a position, unless the chain has it anywhere. The rule is given as for `iptables.append`.
#[state]
fn insert(
    job: &Reader,
    #[arg(flatten)] request: Request,
    /// The first is 1, and -1 is before the last rule.
    position: Option<Value>,
    #[arg(extra)] options: Map,
) -> Result<Plan> {
    plan(job, request, options, position, |position, _| match position.map(i64::from_value) {
        Some(Ok(position)) if position != 0 => Ok(Action::Insert(position)),
        _ => bail!("'position' must be a number from 1, or a negative one to count from the end"),
    })
}

/// Deletes a rule wherever a chain has it. The rule is given as for `iptables.append`.
#[state]
fn delete(
    job: &Reader,
    #[arg(flatten)] request: Request,
    /// If no rule is described: deletes whichever stands here, on every run. The first is 1.
    position: Option<Value>,
    #[arg(extra)] options: Map,
) -> Result<Plan> {
    plan(job, request, options, position, |position, words| match position.filter(|_| words.is_empty()) {
        Some(position) => Ok(Action::DeleteAt(usize::from_value(position).map_err(|error| error.within("position"))?)),
        None => Ok(Action::Delete),
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Append,
    Insert(i64),
    Delete,
    DeleteAt(usize),
}

/// Chooses from a rule's position and words.
type Chooser = fn(Option<Value>, &[String]) -> Result<Action>;

struct Edit {
    name: String,
    chain: Chain,
    words: Vec<String>,
    action: Action,
    file: Option<SavedRules>,
}

/// What is left to do for one state.
struct Work {
    edits: Vec<Edit>,
    files: Vec<SavedRules>,
    /// Whether the state has `rules`, and so lists their names in its changes.
    several: bool,
}

fn plan(job: &Reader, request: Request, options: Map, position: Option<Value>, choose: Chooser) -> Result<Plan> {
    let mut work = Work { edits: Vec::new(), files: Vec::new(), several: request.rules.is_some() };
    let mut settled = Vec::new();
    let described = match &request.rules {
        Some(_) if !rule::words(options.clone())?.is_empty() => bail!("a rule's options cannot stand beside 'rules'"),
        Some(rules) => rules.clone(),
        None => vec![options],
    };
    for options in described {
        let edit = Edit::read(job, &request, options, position.clone(), choose)?;
        let needed = if edit.chain.would_be_empty(job) { edit.adds() } else { edit.is_needed()? };
        if let Some(file) = edit.file.as_ref().filter(|file| !work.files.contains(file))
            && (needed || (edit.adds() && !file.is_current(job)?))
        {
            work.files.push(file.clone());
        }
        if needed {
            work.edits.push(edit);
        } else {
            settled.push(edit.sentence(if edit.adds() { "is present" } else { "is absent" }));
        }
    }
    if work.edits.is_empty() && work.files.is_empty() {
        return Ok(Plan::unchanged(settled.join("\n")));
    }
    let (comment, changes) = work.report(work.edits.len(), work.files.len(), "would be");
    Ok(Plan::change(comment, changes, move |job| Ok(work.carry_out(job))))
}

impl Work {
    fn carry_out(&self, job: &Writer) -> Outcome {
        let (mut edits_done, mut files_done) = (0, 0);
        let edited = self.edits.iter().try_for_each(|edit| edit.apply(job.permit()).map(|()| edits_done += 1));
        let result =
            edited.and_then(|()| self.files.iter().try_for_each(|file| file.write(job).map(|()| files_done += 1)));
        let (comment, changes) = self.report(edits_done, files_done, "was");
        match result {
            Ok(()) => Outcome::changed(comment, changes),
            Err(error) => Outcome::new(Verdict::Failed, format!("{comment}\n{error}").trim_start(), changes),
        }
    }

    /// The comment and changes for the first so many edits and files.
    fn report(&self, edits: usize, files: usize, tense: &str) -> (String, Map) {
        let (edits, files) = (&self.edits[..edits], &self.files[..files]);
        let done = |edit: &Edit| edit.sentence(&format!("{tense} {}", if edit.adds() { "added" } else { "deleted" }));
        let saved = |file: &SavedRules| format!("The file {} {tense} written", file.path.display());
        let lines: Vec<String> = edits.iter().map(done).chain(files.iter().map(saved)).collect();
        // `locale` is Salt's key, odd as it is.
        let change = match edits {
            [] => files.first().map(|file| ("saved", file.path.clone().into())),
            [edit] if !self.several => Some(("locale", Value::from(&edit.name))),
            edits => Some(("locale", edits.iter().map(|edit| &edit.name).collect())),
        };
        (lines.join("\n"), change.into_iter().collect())
    }
}

impl Edit {
    fn read(
        job: &Reader,
        defaults: &Request,
        mut options: Map,
        position: Option<Value>,
        choose: Chooser,
    ) -> Result<Edit> {
        let name = take(&mut options, "name")?.unwrap_or_else(|| defaults.name.clone());
        let firewall = take(&mut options, "family")?.unwrap_or(defaults.family);
        let table = take(&mut options, "table")?.unwrap_or_else(|| defaults.table.clone());
        let chain =
            take(&mut options, "chain")?.or(defaults.chain.clone()).ok_or_else(|| error!("'chain' is missing"))?;
        let file = take(&mut options, "save")?.unwrap_or_else(|| defaults.save.clone()).file(job, firewall)?;
        let position = options.remove("position").or(position);
        let words = rule::words(options)?;
        let action = choose(position, &words)?;
        if words.is_empty() && !matches!(action, Action::DeleteAt(_)) {
            bail!("no rule is described");
        }
        Ok(Edit { name, chain: Chain { firewall, table, name: chain }, words, action, file })
    }

    fn adds(&self) -> bool {
        matches!(self.action, Action::Append | Action::Insert(_))
    }

    fn is_needed(&self) -> Result<bool> {
        match self.action {
            Action::DeleteAt(position) => Ok(position <= self.chain.rule_count()?),
            _ => Ok(self.chain.has(&self.words)? != self.adds()),
        }
    }

    /// It looks again first, since `rules` may hold the same rule twice.
    fn apply(&self, permit: &Permit) -> Result<()> {
        match self.action {
            _ if !self.is_needed()? => Ok(()),
            Action::Append => self.chain.alter(permit, "-A", &self.words),
            Action::Insert(position) => self.chain.insert(permit, position, &self.words),
            Action::DeleteAt(position) => self.chain.alter(permit, "-D", &[position.to_string()]),
            Action::Delete => {
                while self.is_needed()? {
                    self.chain.alter(permit, "-D", &self.words)?;
                }
                Ok(())
            }
        }
    }

    fn sentence(&self, predicate: &str) -> String {
        match self.action {
            Action::DeleteAt(position) => format!("Rule {position} of {} {predicate}", self.chain),
            _ => format!("The rule '{}' of {} {predicate}", rule::spelt(&self.words), self.chain),
        }
    }
}

fn take<T: FromValue>(options: &mut Map, key: &str) -> Result<Option<T>> {
    options.remove(key).map(T::from_value).transpose().map_err(|error| error.within(key))
}
