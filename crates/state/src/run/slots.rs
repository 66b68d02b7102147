//! Slots: arguments such as `__slot__:salt:user.info(app).home ~ /bin`, computed just before the state runs.

use brine_data::{Args, ErrorKind, Map, Result, Value, error, path};

use super::{States, Step};
use crate::is_global_argument;
use crate::named::texts;

const MARK: &str = "__slot__:";

/// The runner's own arguments that reach the state's code, and may refer to a result.
const SURROUNDINGS: [&str; 4] = ["runas", "runas_password", "saltenv", "umask"];

/// The low data of `step`, with the slots and references in the state's own arguments filled in.
pub(super) fn fill_arguments(states: &dyn States, step: Step) -> Result<Map> {
    let mut low = step.low.clone();
    let has_reference = |value: &Value| step.results.are_referred_to() && !texts(value).is_empty();
    for (key, value) in step.low.iter().filter(|(_, value)| has_slot(value) || has_reference(value)) {
        let (name, mut filled) = (key.as_str().unwrap_or_default(), value.clone());
        let what = if has_slot(value) { "the slot in" } else { "argument" };
        if !is_global_argument(name) || states.declares(step.function, name) {
            fill(states, step, &mut filled)
        } else if SURROUNDINGS.contains(&name) {
            step.results.fill(&mut filled)
        } else {
            continue;
        }
        .map_err(|error| error.within(format_args!("{what} '{key}'")))?;
        low.insert(key, filled);
    }
    Ok(low)
}

/// Slots and references are filled in one pass, so that neither reads what the other has given.
pub(super) fn fill(states: &dyn States, step: Step, value: &mut Value) -> Result<()> {
    let fill_text = |value: &mut Value| match value.as_str().and_then(|text| text.strip_prefix(MARK)) {
        Some(text) => Slot::parse(text)?.evaluate(states, step).map(|result| *value = result),
        None => step.results.fill(value),
    };
    let fill_item = |value: &mut Value| match value {
        Value::Map(map) => {
            map.values_mut().try_for_each(fill_text)?;
            step.results.fill_keys(map)
        }
        other => fill_text(other),
    };
    match value {
        Value::List(items) => items.iter_mut().try_for_each(fill_item),
        other => fill_item(other),
    }
}

/// As in Salt, a slot is a value, a value of a mapping, or either of those in a list. Deeper text is left alone.
fn has_slot(value: &Value) -> bool {
    let is_slot = |value: &Value| value.as_str().is_some_and(|text| text.starts_with(MARK));
    let in_item = |value: &Value| value.as_map().map_or_else(|| is_slot(value), |map| map.values().any(is_slot));
    value.as_list().map_or_else(|| in_item(value), |items| items.iter().any(in_item))
}

#[derive(Debug, PartialEq)]
struct Slot<'a> {
    function: &'a str,
    args: Args,
    /// Into the result, with dots between its parts.
    key: Option<&'a str>,
    suffix: Option<&'a str>,
}

impl<'a> Slot<'a> {
    fn parse(text: &'a str) -> Result<Slot<'a>> {
        Self::try_parse(text).ok_or_else(|| {
            error!("it is not a call")
                .with_hint("write __slot__:salt:module.function(argument, name=value).key ~ suffix")
                .of_kind(ErrorKind::Usage)
        })
    }

    fn try_parse(text: &'a str) -> Option<Slot<'a>> {
        let (function, rest) = text.strip_prefix("salt:")?.split_once('(')?;
        let (args, rest) = arguments(rest)?;
        let (key, suffix) = rest.split_once('~').map_or((rest, None), |(key, suffix)| (key, Some(unquote(suffix))));
        let key = match key.trim() {
            "" => None,
            key => Some(key.strip_prefix('.')?),
        };
        Some(Slot { function: function.trim(), args, key, suffix })
    }

    fn evaluate(mut self, states: &dyn States, step: Step) -> Result<Value> {
        let mut suffix = self.suffix.map(Value::from);
        let given = self.args.positional.iter_mut().chain(self.args.named.values_mut());
        given.chain(&mut suffix).try_for_each(|value| step.results.fill(value))?;
        let mut value = states.call(step, self.function, self.args)?;
        if let Some(key) = self.key {
            value = path::get(&value, key, ".").cloned().unwrap_or_default();
        }
        match (value, suffix) {
            (value, None) => Ok(value),
            (Value::Str(text), Some(suffix)) => Ok(format!("{text}{suffix}").into()),
            (other, Some(_)) => Err(error!("'~' adds to text, but '{}' gave {}", self.function, other.kind())),
        }
    }
}

/// Reads up to the closing parenthesis, and also returns what follows. Every argument is text.
fn arguments(text: &str) -> Option<(Args, &str)> {
    let mut args = Args::default();
    let (mut word, mut name, mut depth) = (Word::default(), None, 0_usize);
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            quote @ ('"' | '\'') => word.read_quoted(quote, &mut characters)?,
            '=' if depth == 0 && name.is_none() => name = std::mem::take(&mut word).finish(),
            end @ (',' | ')') if depth == 0 => {
                match (name.take(), std::mem::take(&mut word).finish()) {
                    (Some(name), value) => drop(args.named.insert(name, value.unwrap_or_default())),
                    (None, value) => args.positional.extend(value.map(Value::Str)),
                }
                if end == ')' {
                    return Some((args, characters.as_str()));
                }
            }
            other => {
                match other {
                    '(' | '[' | '{' => depth += 1,
                    ')' | ']' | '}' => depth = depth.checked_sub(1)?,
                    _ => {}
                }
                word.push(other);
            }
        }
    }
}

/// An argument being read. Blanks around it are dropped, unless they are quoted.
#[derive(Default)]
struct Word {
    text: String,
    /// Its length without trailing blanks; `None` until it has begun.
    length: Option<usize>,
}

impl Word {
    fn push(&mut self, character: char) {
        if !character.is_whitespace() {
            self.text.push(character);
            self.length = Some(self.text.len());
        } else if self.length.is_some() {
            self.text.push(character);
        }
    }

    fn read_quoted(&mut self, quote: char, characters: &mut std::str::Chars) -> Option<()> {
        loop {
            match characters.next()? {
                end if end == quote => break,
                '\\' => match characters.next()? {
                    escaped if escaped == quote || escaped == '\\' => self.text.push(escaped),
                    other => self.text.extend(['\\', other]),
                },
                other => self.text.push(other),
            }
        }
        self.length = Some(self.text.len());
        Some(())
    }

    fn finish(mut self) -> Option<String> {
        self.text.truncate(self.length?);
        Some(self.text)
    }
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_arguments_key_and_suffix() {
        let slot = Slot::parse(r#"salt:cmd.run_all( "a, (b) ~ \"c\" ", [1, 2], cwd = /tmp ).x.y ~ ' z'"#).unwrap();
        let args = Args::positional([r#"a, (b) ~ "c" "#, "[1, 2]"]).with("cwd", "/tmp");
        assert_eq!(slot, Slot { function: "cmd.run_all", args, key: Some("x.y"), suffix: Some(" z") });
    }

    #[test]
    fn refuses_what_is_not_a_call() {
        for text in ["salt:f", "salt:f(", "salt:f('a)", "salt:f(])", "salt:f()x", "other:f()"] {
            assert!(Slot::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn any_quoted_text_comes_back() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet: Vec<char> = "a é,=()[]~'\"\\".chars().collect();
        for _ in 0..2000 {
            let text: String = (0..random.usize(..10)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let call = format!("salt:f('{}')", text.replace('\\', "\\\\").replace('\'', "\\'"));
            assert_eq!(Slot::parse(&call).unwrap().args, Args::positional([&text]));
            // Unquoted, it may be refused but must not panic.
            let _ = Slot::parse(&format!("salt:f({text})"));
        }
    }
}
