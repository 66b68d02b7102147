//! `'{}'.format(value)`

use brine_data::{Result, bail, error};

use super::field::{Field, ascii, character, take_number, take_one};
use crate::engine::{Session, access};
use crate::limits::check_text;
use crate::value::{Arguments, Python, Value, View, arithmetic, print};

/// A template that is markup escapes what is put into it.
pub fn braces(session: &Session, template: &str, arguments: &Arguments, is_markup: bool) -> Result<String> {
    Formatter { session, arguments, is_markup, next_index: 0, is_numbered: false }.fill(template, 0)
}

struct Formatter<'a> {
    session: &'a Session,
    arguments: &'a Arguments,
    is_markup: bool,
    next_index: usize,
    is_numbered: bool,
}

impl Formatter<'_> {
    fn fill(&mut self, template: &str, depth: usize) -> Result<String> {
        let (mut out, mut rest) = (String::new(), template);
        while let Some(start) = rest.find(['{', '}']) {
            out.push_str(&rest[..start]);
            rest = &rest[start..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                out.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let Some(end) = closing_brace(rest).filter(|_| depth < 2) else {
                return Err(error!("a brace in the format has no partner").with_hint("write plain braces as {{ and }}"));
            };
            let text = self.replace(&rest[1..end], depth)?;
            check_text(out.len() + text.len())?;
            out.push_str(&text);
            rest = &rest[end + 1..];
        }
        Ok(out + rest)
    }

    /// `place` is `name!conversion:layout`.
    fn replace(&mut self, place: &str, depth: usize) -> Result<String> {
        let mut rest = place;
        let value = self.value(&mut rest)?;
        let value = match take_one(&mut rest, "!").map(|_| take_one(&mut rest, "sra")) {
            None => value,
            Some(Some('s')) => print::string(&value)?.into_owned().into(),
            Some(Some('r')) => print::repr(&value)?.into(),
            Some(Some(_)) => ascii(&print::repr(&value)?).into(),
            Some(None) => bail!("'{{{place}}}' has an unknown conversion"),
        };
        if take_one(&mut rest, ":").is_none() && !rest.is_empty() {
            bail!("'{{{place}}}' is not a valid place in a format");
        }
        let text = lay_out(&value, &self.fill(rest, depth + 1)?)?;
        if self.is_markup && !value.is_safe() { print::escape(&text) } else { Ok(text) }
    }

    /// Takes the name of an argument, and the attributes and items after it.
    fn value(&mut self, rest: &mut &str) -> Result<Value> {
        let mut value = self.argument(take_name(rest))?;
        while let Some(step) = take_one(rest, ".[") {
            value = if step == '.' {
                access::attribute(self.session, &value, &take_name(rest).into())?
            } else {
                let (key, after) = rest.split_once(']').ok_or_else(|| error!("a '[' in the format is never closed"))?;
                *rest = after;
                access::item(self.session, &value, &key.parse::<u64>().map_or_else(|_| key.into(), Value::from))?
            };
        }
        Ok(value)
    }

    fn argument(&mut self, name: &str) -> Result<Value> {
        let index = match name.parse::<usize>() {
            Ok(index) => {
                self.is_numbered = true;
                index
            }
            Err(_) if name.is_empty() => {
                self.next_index += 1;
                self.next_index - 1
            }
            Err(_) => {
                let found = self.arguments.named.iter().find(|(given, _)| given == name);
                let missing =
                    || error!("the format needs the argument '{name}'").with_hint("write plain braces as {{ and }}");
                return found.map(|(_, value)| value.clone()).ok_or_else(missing);
            }
        };
        if self.is_numbered && self.next_index > 0 {
            bail!("a format cannot have both numbered and unnumbered places");
        }
        self.arguments.positional.get(index).cloned().ok_or_else(|| error!("the format needs more values"))
    }
}

fn take_name<'t>(rest: &mut &'t str) -> &'t str {
    let (name, after) = rest.split_at(rest.find(['.', '[', '!', ':']).unwrap_or(rest.len()));
    *rest = after;
    name
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (index, brace) in text.match_indices(['{', '}']) {
        depth = if brace == "{" { depth + 1 } else { depth.checked_sub(1)? };
        if depth == 0 {
            return Some(index);
        }
    }
    None
}

fn lay_out(value: &Value, layout: &str) -> Result<String> {
    if layout.is_empty() {
        return Ok(print::string(value)?.into_owned());
    }
    let (field, kind) = read_layout(layout, matches!(value.view(), View::Str(_)))?;
    match (value.view(), arithmetic::as_big(value), kind) {
        (View::Str(text), _, None | Some('s')) if !field.is_for_numbers() => field.text(text),
        (_, Some(_), Some('c')) => field.text(&character(value.whole()?)?),
        (_, Some(number), None | Some('b' | 'd' | 'n' | 'o' | 'x' | 'X')) if field.precision.is_none() => {
            field.integer(&number, kind.unwrap_or('d'))
        }
        (View::Float(_), _, None | Some('n' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%'))
        | (_, Some(_), Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%')) => field.real(value.real()?, kind),
        _ => bail!("the format '{layout}' does not apply to {}", value.defined()?.describe()),
    }
}

fn read_layout(layout: &str, is_text: bool) -> Result<(Field, Option<char>)> {
    const ALIGNMENTS: &str = "<>^=";
    let (mut field, mut characters) = (Field::default(), layout.chars());
    let mut rest = match (characters.next(), characters.as_str()) {
        (fill, after) if after.starts_with(|next| ALIGNMENTS.contains(next)) => {
            field.fill = fill;
            after
        }
        _ => layout,
    };
    field.align = take_one(&mut rest, ALIGNMENTS);
    field.sign = match take_one(&mut rest, "+- ") {
        Some('+') => "+",
        Some(' ') => " ",
        _ => "",
    };
    field.alternate = take_one(&mut rest, "#").is_some();
    if field.fill.is_none() && take_one(&mut rest, "0").is_some() {
        field.fill = Some('0');
        field.align = field.align.or((!is_text).then_some('='));
    }
    field.width = take_number(&mut rest).unwrap_or(0);
    field.grouping = take_one(&mut rest, ",_");
    field.precision = take_one(&mut rest, ".").and_then(|_| take_number(&mut rest));
    let kind = take_one(&mut rest, "bcdeEfFgGnosxX%");
    if !rest.is_empty() {
        bail!("'{layout}' is not a valid format");
    }
    Ok((field, kind))
}
