//! `debconf`: the answers to the questions that Debian's packages ask when they are installed.

use brine_data::{Context, FromValue, Map, Result, Value, bail, error};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::process::{Command, which};

use crate::{Module, Plan, Reader, Writer, function, sources};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "debconf",
    functions: &[GET_SELECTIONS, SHOW, SET, SET_FILE, SET_TEMPLATE],
    states: &[states::SET, states::SET_FILE],
}];

const LISTER: &str = "debconf-get-selections";

#[derive(PartialEq)]
struct Answer {
    package: String,
    question: String,
    kind: String,
    value: String,
}

/// For each package a list of its questions, each with its type and answer.
#[function]
fn get_selections(
    /// Includes questions without an answer.
    #[arg(default = true)]
    fetchempty: bool,
) -> Result<Map> {
    let mut by_package = Map::new();
    for answer in current()?.into_iter().filter(|answer| fetchempty || !answer.value.is_empty()) {
        if let Value::List(answers) = by_package.entry(answer.package).or_insert(Value::List(Vec::new())) {
            answers.push(vec![answer.question, answer.kind, answer.value].into());
        }
    }
    Ok(by_package)
}

/// The questions of one package, each with its type and answer, or `None`.
#[function]
fn show(name: String) -> Result<Option<Value>> {
    Ok(get_selections(true)?.remove(&name))
}

/// Answers one question.
#[function]
fn set(
    job: &Writer,
    package: String,
    question: String,
    #[arg(rename = "type")] kind: String,
    value: Value,
    /// Further words of the answer.
    #[arg(rest)]
    extra: Vec<String>,
) -> Result<bool> {
    let mut answer = Answer::new(package, question, kind, value)?;
    answer.value = [answer.value].into_iter().chain(extra).collect::<Vec<_>>().join(" ");
    store(job, &[answer]).map(|()| true)
}

/// Answers questions from a file in the format of `debconf-set-selections`.
#[function(lenient)]
fn set_file(job: &Writer, path: String, saltenv: Option<String>) -> Result<bool> {
    store(job, &read(job, &path, saltenv, None, [None, None])?).map(|()| true)
}

/// Answers questions from a file that the engine `template` renders first.
#[function(lenient)]
fn set_template(
    job: &Writer,
    path: String,
    template: String,
    context: Option<Map>,
    defaults: Option<Map>,
    saltenv: Option<String>,
) -> Result<bool> {
    store(job, &read(job, &path, saltenv, Some(template), [defaults, context])?).map(|()| true)
}

mod states {
    use brine_data::{FromValue, Map, Result, error};

    use super::{Answer, plan, read};
    use crate::{Plan, Reader, state};

    /// Answers the questions of the package `name`. It needs the package debconf-utils.
    #[state(lenient)]
    fn set(
        job: &Reader,
        name: String,
        /// For each question a mapping with its `type` and `value`.
        data: Map,
    ) -> Result<Plan> {
        let mut answers = Vec::new();
        for (question, details) in data {
            let part = |key| details.get(key).cloned().ok_or_else(|| error!("the question {question} has no '{key}'"));
            answers.push(Answer::new(
                name.clone(),
                question.to_string(),
                String::from_value(part("type")?)?,
                part("value")?,
            )?);
        }
        plan(job, answers)
    }

    /// Answers questions from a file in the format of `debconf-set-selections`. It needs the package debconf-utils.
    #[state(lenient)]
    fn set_file(
        job: &Reader,
        _name: String,
        source: String,
        template: Option<String>,
        context: Option<Map>,
        defaults: Option<Map>,
        saltenv: Option<String>,
    ) -> Result<Plan> {
        plan(job, read(job, &source, saltenv, template, [defaults, context])?)
    }
}

impl Answer {
    fn new(package: String, question: String, kind: String, value: Value) -> Result<Answer> {
        let value = match value {
            _ if kind == "boolean" => bool::from_value(value)?.to_string(),
            Value::Null => String::new(),
            other => String::from_value(other)?,
        };
        Ok(Answer { package, question, kind, value })
    }

    fn parse(line: &str) -> Option<Answer> {
        let mut rest = line.trim_start();
        let mut word = || {
            let (word, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
            rest = after.trim_start();
            Some(word.to_owned()).filter(|word| !word.is_empty())
        };
        let (package, question, kind) = (word()?, word()?, word()?);
        Some(Answer { package, question, kind, value: rest.to_owned() })
    }

    fn line(&self) -> Result<String> {
        let is_word = |word: &String| !word.is_empty() && !word.starts_with('#') && !word.contains(char::is_whitespace);
        if ![&self.package, &self.question, &self.kind].into_iter().all(is_word) {
            bail!("a package, a question and a type are one word each, unlike those of {:?}", self.question);
        }
        if self.value.contains('\n') || self.value.ends_with('\\') {
            bail!("the answer to {} must be one line, and not end in a backslash", self.question);
        }
        Ok(format!("{} {} {} {}\n", self.package, self.question, self.kind, self.value))
    }

    fn shown(&self) -> &str {
        if self.kind == "password" { "(password hidden)" } else { &self.value }
    }
}

fn plan(job: &Reader, mut answers: Vec<Answer>) -> Result<Plan> {
    let tool_may_come = which(LISTER).is_none() && job.host().foresees(&Foreseen::Anything);
    let current = if tool_may_come { Vec::new() } else { current()? };
    // Lines of the type `seen` set a flag, which cannot be listed. They go along with any other change.
    answers.retain(|answer| !current.contains(answer));
    let new = || answers.iter().filter(|answer| answer.kind != "seen");
    if new().next().is_none() {
        return Ok(Plan::unchanged("The answers are already set"));
    }
    let planned = new().map(|answer| (&answer.question, format!("New value: {}", answer.shown()))).collect();
    let changes = new().map(|answer| (&answer.question, answer.shown())).collect();
    Ok(Plan::change("The answers would be set", planned, move |job| {
        store(job, &answers).map(|()| Outcome::changed("The answers were set", changes))
    }))
}

fn current() -> Result<Vec<Answer>> {
    if which(LISTER).is_none() {
        return Err(error!("{LISTER} is missing").with_hint("install the package debconf-utils first"));
    }
    Ok(entries(&Command::new(LISTER).query()?.success()?).filter_map(Answer::parse).collect())
}

fn store(job: &Writer, answers: &[Answer]) -> Result<()> {
    let lines: String = answers.iter().map(Answer::line).collect::<Result<_>>()?;
    Command::new("debconf-set-selections").stdin(lines).run(job.permit())?.success().map(drop)
}

fn read(
    job: &Reader,
    source: &str,
    saltenv: Option<String>,
    template: Option<String>,
    variables: [Option<Map>; 2],
) -> Result<Vec<Answer>> {
    let contents = match template.filter(|engine| !engine.is_empty()) {
        Some(engine) => {
            sources::render(job, source, saltenv, &engine, &variables.into_iter().flatten().flatten().collect())?
        }
        None => std::fs::read(sources::fetch(job, source, saltenv)?).context(|| format!("cannot read {source}"))?,
    };
    let text = String::from_utf8_lossy(&contents).replace("\\\n", " ");
    let answer =
        |line| Answer::parse(line).ok_or_else(|| error!("a line of {source} lacks a package, a question or a type"));
    entries(&text).map(answer).collect()
}

fn entries(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
}
