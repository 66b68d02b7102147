//! Python's `pprint`: mappings sorted, and what does not fit a line spread over several.

use brine_data::Result;
use brine_data::python::repr_str;

use crate::builtins::methods::split::lines;
use crate::limits::check_text;
use crate::value::{Dict, Key, Python, SeqKind, Value, View, compare, is_space, list, print, tuple};

const WIDTH: usize = 80;

pub fn format(value: &Value) -> Result<String> {
    // This refuses a value that is too deep or too large, so that nothing below has to.
    print::repr(value)?;
    let mut printer = Printer { out: String::new() };
    printer.value(&sorted(value)?, 0, 0)?;
    Ok(printer.out)
}

/// A copy with the keys of each plain mapping in order, where they have one.
fn sorted(value: &Value) -> Result<Value> {
    Ok(match value.view() {
        View::Dict(dict) => {
            let keys: Vec<Value> = value.items()?;
            let in_order = compare::sort(keys.iter().map(|key| (key.clone(), key.clone())).collect(), false);
            let copy = Dict::new(Default::default(), dict.is_ordered());
            for key in in_order.ok().filter(|_| !dict.is_ordered()).unwrap_or(keys) {
                let key = Key::new(key)?;
                copy.insert(key.clone(), sorted(&dict.get(&key).unwrap_or_default())?)?;
            }
            copy.into()
        }
        View::Seq(seq) if matches!(seq.kind(), SeqKind::List | SeqKind::Tuple) => {
            seq.kind().of(seq.snapshot().iter().map(sorted).collect::<Result<Vec<_>>>()?)
        }
        _ => value.clone(),
    })
}

struct Printer {
    out: String,
}

impl Printer {
    /// `reserved` is the room that what follows on the last line needs.
    fn value(&mut self, value: &Value, indent: usize, reserved: usize) -> Result<()> {
        let flat = print::repr(value)?;
        match value.view() {
            _ if indent + flat.chars().count() + reserved <= WIDTH => self.out.push_str(&flat),
            View::Dict(dict) if dict.is_ordered() => {
                const OPEN: &str = "OrderedDict(";
                self.out.push_str(OPEN);
                let pairs = dict.pairs().into_iter().map(|(key, value)| tuple([key, value]));
                self.value(&list(pairs), indent + OPEN.len(), reserved + 1)?;
                self.out.push(')');
            }
            View::Dict(dict) => {
                self.members(["{", "}"], &dict.pairs(), indent, reserved, |this, (key, value), reserved| {
                    let key = print::repr(key)?;
                    this.out.extend([&key, ": "]);
                    this.value(value, indent + key.chars().count() + 3, reserved)
                })?
            }
            View::Seq(seq) if matches!(seq.kind(), SeqKind::List | SeqKind::Tuple) => {
                let brackets = match (seq.kind(), seq.len()) {
                    (SeqKind::List, _) => ["[", "]"],
                    (_, 1) => ["(", ",)"],
                    _ => ["(", ")"],
                };
                self.members(brackets, &seq.snapshot(), indent, reserved, |this, item, reserved| {
                    this.value(item, indent + 1, reserved)
                })?;
            }
            View::Str(text) if !text.is_empty() && !value.is_safe() => self.text(text, indent, reserved),
            _ => self.out.push_str(&flat),
        }
        check_text(self.out.len())
    }

    fn members<T>(
        &mut self,
        [open, close]: [&str; 2],
        members: &[T],
        indent: usize,
        reserved: usize,
        write: impl Fn(&mut Self, &T, usize) -> Result<()>,
    ) -> Result<()> {
        self.out.push_str(open);
        for (index, member) in members.iter().enumerate() {
            if index > 0 {
                self.out.extend([",\n", &" ".repeat(indent + 1)]);
            }
            write(self, member, if index + 1 == members.len() { reserved + close.len() } else { 1 })?;
        }
        self.out.push_str(close);
        Ok(())
    }

    /// Long text becomes adjacent literals, in brackets if it stands alone.
    fn text(&mut self, text: &str, indent: usize, reserved: usize) {
        let alone = usize::from(self.out.is_empty());
        let (indent, reserved) = (indent + alone, reserved + alone);
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (line, end) in lines(text) {
            let mut piece = String::new();
            for word in words(&text[done..done + line.len() + end.len()]) {
                done += word.len();
                let room = WIDTH.saturating_sub(indent + if done == text.len() { reserved } else { 0 });
                if !piece.is_empty() && repr_str(&[&piece, word].concat()).chars().count() > room {
                    pieces.push(repr_str(&std::mem::take(&mut piece)));
                }
                piece.push_str(word);
            }
            pieces.push(repr_str(&piece));
        }
        let (open, close) = if alone == 1 && pieces.len() > 1 { ("(", ")") } else { ("", "") };
        self.out.extend([open, &pieces.join(&format!("\n{}", " ".repeat(indent.min(WIDTH * 4)))), close]);
    }
}

/// Each with the space that follows it.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = text.trim_start_matches(|next| !is_space(next)).trim_start_matches(is_space);
        let word = &text[..text.len() - rest.len()];
        text = rest;
        (!word.is_empty()).then_some(word)
    })
}
