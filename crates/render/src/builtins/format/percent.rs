//! `'%s' % value`

use brine_data::{Result, bail, error};

use super::field::{Field, ascii, character, take_number, take_one};
use crate::builtins::filters::truncate_to_integer;
use crate::limits::check_text;
use crate::value::{Python, Value, View, arithmetic, print};

/// A template that is markup escapes what is put into it.
pub fn percent(template: &str, operand: &Value, is_markup: bool) -> Result<String> {
    let mut values = match operand.view() {
        View::Seq(seq) if seq.kind().is_tuple() => seq.snapshot().into_iter(),
        _ => vec![operand.clone()].into_iter(),
    };
    let (mut out, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        if take_one(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        if take_one(&mut rest, "(").is_some() {
            let (key, after) = rest.split_once(')').ok_or_else(|| error!("a '%(' in the format is never closed"))?;
            rest = after;
            values =
                vec![operand.dict()?.get(key).ok_or_else(|| error!("the format needs the key '{key}'"))?].into_iter();
        }
        let mut next =
            || values.next().ok_or_else(|| error!("the format needs more values").with_hint("write a plain % as %%"));
        let field = read_field(&mut rest, &mut next)?;
        let Some(kind) = take_one(&mut rest, "sracdiuoxXeEfFgG") else {
            return Err(
                error!("a '%' in the format is not followed by a known conversion").with_hint("write a plain % as %%")
            );
        };
        let text = convert(&next()?, field, kind, is_markup)?;
        check_text(out.len() + text.len())?;
        out.push_str(&text);
    }
    // Python does not insist that anything which can be subscripted is used.
    let may_go_unused =
        matches!(operand.view(), View::Dict(_)) || matches!(operand.view(), View::Seq(seq) if !seq.kind().is_tuple());
    if values.len() > 0 && !may_go_unused {
        bail!("there are more values than the format has places for");
    }
    Ok(out + rest)
}

fn read_field(rest: &mut &str, next: &mut impl FnMut() -> Result<Value>) -> Result<Field> {
    let flags: String = std::iter::from_fn(|| take_one(rest, "-+ #0")).collect();
    let mut number = |rest: &mut &str| match take_one(rest, "*") {
        Some(_) => next()?.whole(),
        None => Ok(take_number(rest).map_or(0, |number| i64::try_from(number).unwrap_or(i64::MAX))),
    };
    let width = number(rest)?;
    let precision = take_one(rest, ".").map(|_| number(rest)).transpose()?;
    take_one(rest, "hlL");
    let (fill, align) = match (flags.contains('-') || width < 0, flags.contains('0')) {
        (true, _) => (' ', '<'),
        (false, true) => ('0', '='),
        (false, false) => (' ', '>'),
    };
    Ok(Field {
        fill: Some(fill),
        align: Some(align),
        sign: ["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or(""),
        alternate: flags.contains('#'),
        width: width.unsigned_abs() as usize,
        grouping: None,
        precision: precision.map(|precision| precision.max(0) as usize),
    })
}

fn convert(value: &Value, field: Field, kind: char, is_markup: bool) -> Result<String> {
    let text = match (kind, value.view()) {
        ('s', _) if is_markup => print::escaped(value)?.into_owned(),
        ('s', _) => print::string(value)?.into_owned(),
        ('r', _) => print::repr(value)?,
        ('a', _) => ascii(&print::repr(value)?),
        ('c', View::Str(text)) if text.chars().count() == 1 => text.to_owned(),
        ('c', _) => character(value.whole()?)?,
        ('d' | 'i' | 'u', View::Float(number)) => {
            return convert(&truncate_to_integer(number)?, field, kind, is_markup);
        }
        ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => {
            let number = arithmetic::as_big(value).ok_or_else(|| value.mismatch(&format!("a number for %{kind}")))?;
            return field.integer(&number, kind);
        }
        _ => return field.real(value.real()?, Some(kind)),
    };
    Field { fill: None, align: Some(if field.align == Some('<') { '<' } else { '>' }), ..field }.text(&text)
}
