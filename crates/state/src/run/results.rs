//! Keeping the results that states register, and putting them in the place of references.

use std::sync::Arc;

use brine_data::{Error, ErrorKind, Map, Result, Value, error, json, path};
use parking_lot::Mutex;

use super::States;
use super::report::{MASK, mask};
use crate::named::{Form, MARK, Piece, Reference, Register};
use crate::{Chunk, HashMap, Outcome, Program, Verdict};

/// The key of [`Outcome::extra`] under which a state may say what is registered, instead of its own return.
pub const REGISTERED: &str = "__registered__";

/// How many keys a message lists.
const MOST_LISTED: usize = 30;
const COMMONPLACE: [&str; 6] = ["pid", "retcode", "diff", "user", "group", "mode"];

pub(super) struct Results<'a> {
    program: &'a Program,
    states: &'a dyn States,
    /// By the number of the state.
    kept: Mutex<HashMap<usize, Arc<Kept>>>,
    mock: bool,
}

struct Kept {
    value: Value,
    verdict: Verdict,
    secret: bool,
    /// It comes from another job, which may have masked parts of it.
    is_relayed: bool,
    /// Why it has no changes to offer, if it has none.
    idle: Option<String>,
}

/// What a reference sees of a state's return: the return, and beside its keys those of its changes.
pub fn registered_view(returned: &Map) -> Map {
    let mut view = returned.get("changes").and_then(Value::as_map).cloned().unwrap_or_default();
    view.extend(["name", "result", "comment", "changes"].into_iter().filter_map(|key| Some((key, returned.get(key)?))));
    view
}

impl<'a> Results<'a> {
    pub fn new(program: &'a Program, states: &'a dyn States, mock: bool) -> Results<'a> {
        Results { program, states, kept: Mutex::default(), mock }
    }

    pub fn are_referred_to(&self) -> bool {
        !self.program.names.written.is_empty() && !self.mock
    }

    /// Keeps what `chunk` registers, and takes it out of `outcome` if it is secret. A listener has no number.
    pub fn keep(&self, number: Option<usize>, chunk: &Chunk, outcome: &mut Outcome, ran: bool) {
        if self.program.names.is_empty() {
            return;
        }
        let Ok(Some(Register { secret, .. })) = Register::of(&chunk.low) else { return };
        let own = outcome.extra.remove(REGISTERED);
        let is_relayed = own.is_some();
        let idle = (own.is_none() && outcome.changes.is_empty()).then(|| outcome.comment.clone());
        let value =
            own.unwrap_or_else(|| registered_view(&outcome.clone().into_map(chunk.name.as_str().into())).into());
        if secret {
            if outcome.verdict != Verdict::WouldChange {
                self.conceal_content(&value);
            }
            outcome.changes.values_mut().for_each(mask);
            // The reason for a failure is worth seeing, and what is known of the result is hidden in it.
            if outcome.verdict == Verdict::Succeeded && ran && !outcome.extra.contains_key("skip_watch") {
                outcome.comment = "The result is secret".to_owned();
            }
        }
        let kept = Kept { value, verdict: outcome.verdict, secret, is_relayed, idle: idle.filter(|_| !secret) };
        self.kept.lock().extend(number.map(|number| (number, Arc::new(kept))));
    }

    /// The name of a result that `chunk` refers to and that only a real run would give.
    pub fn awaited<'c>(&self, chunk: &'c Chunk) -> Option<&'c str> {
        if !self.are_referred_to() {
            return None;
        }
        let Program { names, chunks, .. } = self.program;
        let is_open = |number| self.kept.lock().get(number).is_none_or(|kept| kept.verdict == Verdict::WouldChange);
        let references = chunk.arguments().flat_map(|(_, value)| names.written.references(value));
        let is_awaited = |name: &&str| names.sources(name, chunks).is_ok_and(|sources| sources.iter().any(is_open));
        references.map(|reference| reference.name).find(is_awaited)
    }

    /// What is put in is not looked at again.
    pub fn fill(&self, value: &mut Value) -> Result<()> {
        match value {
            _ if !self.are_referred_to() => {}
            Value::Str(text) if text.contains(MARK) => *value = self.expand(text)?,
            Value::List(items) => items.iter_mut().try_for_each(|item| self.fill(item))?,
            Value::Map(map) => {
                map.values_mut().try_for_each(|item| self.fill(item))?;
                self.fill_keys(map)?;
            }
            _ => {}
        }
        Ok(())
    }

    pub fn fill_keys(&self, map: &mut Map) -> Result<()> {
        if self.are_referred_to() && map.keys().filter_map(Value::as_str).any(|key| key.contains(MARK)) {
            for (mut key, value) in std::mem::take(map) {
                self.fill(&mut key)?;
                map.insert(key, value);
            }
        }
        Ok(())
    }

    fn expand(&self, text: &str) -> Result<Value> {
        let pieces = self.program.names.written.pieces(text)?;
        if let [Piece::Reference(reference @ Reference { form: Form::Plain, .. })] = pieces[..] {
            return self.look_up(reference);
        }
        let mut expanded = String::new();
        for piece in pieces {
            match piece {
                Piece::Text(text) => expanded += text,
                Piece::Reference(reference) => expanded += &spell(reference, self.look_up(reference)?)?,
            }
        }
        Ok(expanded.into())
    }

    fn look_up(&self, Reference { name, path, .. }: Reference) -> Result<Value> {
        let kept = self.named(name)?;
        let (mut value, mut walked) = (&kept.value, name.to_owned());
        for part in path.into_iter().flat_map(|path| path::split(path, path::DELIMITER)) {
            value = path::step(value, part).or_else(|| only_item(value).filter(|_| part == "*")).ok_or_else(|| {
                let wanted = if part == "*" { "not exactly one entry".to_owned() } else { format!("no '{part}'") };
                let idle = kept.idle.as_ref().map(|comment| format!(" Its state changed nothing: {comment}"));
                let there = describe(value, kept.secret);
                let keys = value.as_map().into_iter().flat_map(Map::keys).filter_map(Value::as_str);
                mistake(format!("the result '{walked}' has {wanted}; {there}.{}", idle.unwrap_or_default()))
                    .suggesting(part, keys)
            })?;
            walked = format!("{walked}:{part}");
        }
        if kept.is_relayed && value.as_str().is_some_and(has_mask) && !walked.ends_with(":comment") {
            return Err(mistake(format!("the result '{walked}' holds a mask in place of a secret")).with_hint(
                "to pass a secret on, mark each step that makes or returns it, and no state on the minion",
            ));
        }
        if kept.secret {
            self.states.conceal(value);
        }
        Ok(value.clone())
    }

    fn named(&self, name: &str) -> Result<Arc<Kept>> {
        let Program { names, chunks, .. } = self.program;
        let (mut by_name, mut secret, mut is_relayed) = (Map::new(), false, false);
        for number in names.sources(name, chunks)? {
            let kept = self.kept.lock().get(number).filter(|kept| kept.verdict != Verdict::WouldChange).cloned();
            let chunk = &chunks[*number];
            let kept = kept.ok_or_else(|| mistake(format!("'{}', which registers '{name}', has not run", chunk.id)))?;
            if !chunk.shares("register") {
                return Ok(kept);
            }
            secret |= kept.secret;
            is_relayed |= kept.is_relayed;
            by_name.insert(&chunk.name, &kept.value);
        }
        Ok(Arc::new(Kept { value: by_name.into(), verdict: Verdict::Succeeded, secret, is_relayed, idle: None }))
    }

    /// Hiding a state's name, a process id or a file's owner wherever it turns up would only garble the rest of the run. Any part
    /// that a reference picks is hidden then.
    fn conceal_content(&self, value: &Value) {
        match value {
            Value::Map(map) if map.contains_key("changes") && map.contains_key("result") => {
                map.get("changes").into_iter().for_each(|changes| self.conceal_content(changes));
            }
            Value::Map(map) => {
                let content = map.iter().filter(|(key, _)| !key.as_str().is_some_and(|key| COMMONPLACE.contains(&key)));
                content.for_each(|(_, value)| self.conceal_content(value));
            }
            Value::List(items) => items.iter().for_each(|item| self.conceal_content(item)),
            other => self.states.conceal(other),
        }
    }
}

/// A longer row of stars is somebody's ornament.
fn has_mask(text: &str) -> bool {
    text.split(|letter| letter != '*').any(|stars| stars == MASK)
}

fn only_item(value: &Value) -> Option<&Value> {
    match value {
        Value::Map(map) if map.len() == 1 => map.values().next(),
        Value::List(items) if items.len() == 1 => items.first(),
        _ => None,
    }
}

fn spell(Reference { name, path, form }: Reference, value: Value) -> Result<String> {
    let text = match &value {
        _ if form == Form::Json => json::write(&value, json::Style::default()),
        Value::List(_) | Value::Map(_) => json::write(&value, json::Style::default()),
        Value::Null | Value::Bytes(_) => {
            let path = path.map(|path| format!(":{path}")).unwrap_or_default();
            return Err(mistake(format!("the result '{name}{path}' is {}, which cannot go into text", value.kind())));
        }
        scalar => scalar.to_string(),
    };
    Ok(if form == Form::Quote { format!("'{}'", text.replace('\'', r"'\''")) } else { text })
}

fn describe(value: &Value, secret: bool) -> String {
    match value {
        Value::Map(map) if map.is_empty() => "it is empty".to_owned(),
        Value::Map(map) => {
            let keys: Vec<String> = map.keys().take(MOST_LISTED).map(Value::to_string).collect();
            format!("it has: {}{}", keys.join(", "), if map.len() > MOST_LISTED { " and others" } else { "" })
        }
        Value::List(items) => format!("it is a list of {}", items.len()),
        other if secret || other.to_string().len() > 200 => format!("it is {}", other.kind()),
        other => format!("it is {}: {other}", other.kind()),
    }
}

fn mistake(message: String) -> Error {
    error!("{message}").of_kind(ErrorKind::Usage)
}
