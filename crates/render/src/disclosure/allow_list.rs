//! All that a pillar file may do and still be shown. What is not named here seals it.
//!
//! The aim is that each literal in the file reaches the result, unless a platform grain decides otherwise.

use super::Verdict;
use crate::syntax::{Argument, Comparison, Expr, For, Form, Literal, Passing, Statement, Tag, Target, walk};

/// They say what a host runs and nothing of who it is, so no secret is expected to depend on them.
const PLATFORM_GRAINS: [&str; 16] = [
    "cpuarch",
    "init",
    "kernel",
    "kernelrelease",
    "lsb_distrib_codename",
    "lsb_distrib_id",
    "lsb_distrib_release",
    "os",
    "os_family",
    "osarch",
    "oscodename",
    "osfinger",
    "osfullname",
    "osmajorrelease",
    "osrelease",
    "osrelease_info",
];

/// Allowed on a grain, and without arguments.
const FILTERS: [&str; 14] = [
    "capitalize",
    "first",
    "float",
    "int",
    "json",
    "last",
    "lower",
    "string",
    "tojson",
    "trim",
    "upper",
    "yaml",
    "yaml_dquote",
    "yaml_encode",
];

/// The names to which this list gives a meaning, and which a loop therefore may not take over.
const RESERVED: [&str; 4] = ["grains", "loop", "range", "salt"];

pub fn check(body: &[Statement<'_>]) -> Verdict<()> {
    check_within(body, &[])
}

/// `bound` holds the variables of the loops around `body`.
fn check_within(body: &[Statement<'_>], bound: &[&str]) -> Verdict<()> {
    for statement in body {
        let refuse = |what: &str| Err(format!("line {} {what}", statement.line));
        match &statement.kind {
            Tag::Text(_) => {}
            Tag::Print(value) if is_printable(value, bound) => {}
            Tag::Print(_) => return refuse("prints something other than a grain"),
            Tag::If { branches, .. } if branches.iter().all(|(condition, _)| is_about_platform(condition)) => {
                statement.kind.bodies().into_iter().try_for_each(|body| check_within(body, bound))?;
            }
            Tag::If { .. } => return refuse("branches on something other than a platform grain"),
            Tag::For(each) => match loop_variables(each).filter(|names| names.iter().all(|name| !bound.contains(name)))
            {
                Some(names) => check_within(&each.body, &[bound, &names].concat())?,
                None => return refuse("is not a plain loop over literals"),
            },
            _ => return refuse("has a tag other than 'if' and 'for'"),
        }
    }
    Ok(())
}

/// How often a loop over literals runs.
pub fn rounds(items: &Expr<'_>) -> Option<usize> {
    match &*items.form {
        Form::List(items) | Form::Tuple(items) => Some(items.len()),
        Form::Call(callee, arguments) if callee.is_name("range") => match positional(arguments)?[..] {
            [stop] => count(stop),
            [start, stop] => count(stop)?.checked_sub(count(start)?),
            _ => None,
        },
        _ => None,
    }
}

/// The variables of a loop that runs, skips nothing, and uses each literal that it is given.
fn loop_variables<'t>(each: &'t For<'_>) -> Option<Vec<&'t str>> {
    let name = |target: &'t Target| match target {
        Target::Name(name) if !RESERVED.contains(&&**name) && walk::mentions(&each.body, name) => Some(&**name),
        _ => None,
    };
    let (names, is_row): (Vec<&str>, _) = match &each.target {
        Target::Tuple(targets) => (targets.iter().map(name).collect::<Option<_>>()?, true),
        single => (vec![name(single)?], false),
    };
    let fits = |item: &Expr<'_>| match &*item.form {
        Form::List(row) | Form::Tuple(row) => is_row && row.len() == names.len() && row.iter().all(is_harmless),
        _ => !is_row && is_harmless(item),
    };
    let items_fit = match &*each.items.form {
        Form::List(items) | Form::Tuple(items) => items.iter().all(fits),
        _ => !is_row,
    };
    let are_distinct = names.iter().enumerate().all(|(index, name)| !names[..index].contains(name));
    let is_plain = each.condition.is_none() && each.otherwise.is_empty() && !each.recursive;
    (is_plain && rounds(&each.items)? > 0 && items_fit && are_distinct).then_some(names)
}

fn is_printable(value: &Expr<'_>, bound: &[&str]) -> bool {
    match &*value.form {
        Form::Literal(_) => is_harmless(value),
        Form::Name(name) => bound.contains(name),
        Form::Attribute(owner, "index" | "index0") if owner.is_name("loop") => !bound.is_empty(),
        Form::Concat(parts) => parts.iter().all(|part| is_printable(part, bound)),
        Form::Conditional { condition, then, otherwise: Some(otherwise) } => {
            is_about_platform(condition) && is_printable(then, bound) && is_printable(otherwise, bound)
        }
        _ => grain(value).is_some(),
    }
}

/// A literal that YAML takes for part of one scalar, so that it can neither hide a comment nor change the structure.
fn is_harmless(value: &Expr<'_>) -> bool {
    match &*value.form {
        Form::Literal(Literal::Str(text)) => {
            text.chars().all(|next| next.is_alphanumeric() || " _-./@+:=".contains(next))
                && text.trim() == text
                && !["", "-", "---", "..."].contains(&text.split(' ').next().unwrap_or_default())
                && !text.split(' ').any(|word| word.ends_with(':'))
        }
        Form::Literal(_) => true,
        _ => false,
    }
}

fn is_about_platform(condition: &Expr<'_>) -> bool {
    match &*condition.form {
        Form::Not(inner) => is_about_platform(inner),
        Form::And(left, right) | Form::Or(left, right) => is_about_platform(left) && is_about_platform(right),
        Form::Compare(left, links) => match &links[..] {
            [(_, right)] if is_platform_grain(left) => is_constant(right),
            [(Comparison::Equal | Comparison::NotEqual | Comparison::In | Comparison::NotIn, right)] => {
                is_constant(left) && is_platform_grain(right)
            }
            _ => false,
        },
        Form::Call(method, arguments) if let Form::Attribute(owner, "startswith" | "endswith") = &*method.form => {
            is_platform_grain(owner) && matches!(positional(arguments).as_deref(), Some([affix]) if is_constant(affix))
        }
        _ => is_platform_grain(condition),
    }
}

fn is_constant(value: &Expr<'_>) -> bool {
    match &*value.form {
        Form::List(items) | Form::Tuple(items) => items.iter().all(|item| matches!(*item.form, Form::Literal(_))),
        form => matches!(form, Form::Literal(_)),
    }
}

fn is_platform_grain(value: &Expr<'_>) -> bool {
    grain(value).is_some_and(|name| PLATFORM_GRAINS.contains(&name))
}

/// The name of the one grain that `value` is, or is a part or a plain conversion of.
fn grain<'t>(value: &'t Expr<'_>) -> Option<&'t str> {
    match &*value.form {
        Form::Attribute(owner, name) if owner.is_name("grains") => Some(name),
        Form::Item(owner, key) if owner.is_name("grains") => key.as_text(),
        Form::Attribute(owner, _) => grain(owner),
        Form::Item(owner, key) if matches!(*key.form, Form::Literal(_)) => grain(owner),
        Form::Filter(subject, name, arguments) if arguments.is_empty() && FILTERS.contains(&name.as_str()) => {
            grain(subject)
        }
        Form::Call(callee, arguments) if is_getter(callee) => match positional(arguments)?[..] {
            [key] => key.as_text(),
            // A default is a branch: it shows only on a host that lacks the grain.
            [key, default] if is_harmless(default) => key.as_text().filter(|name| PLATFORM_GRAINS.contains(name)),
            _ => None,
        },
        _ => None,
    }
}

/// `grains.get` or `salt['grains.get']`
fn is_getter(callee: &Expr<'_>) -> bool {
    match &*callee.form {
        Form::Attribute(owner, "get") => owner.is_name("grains"),
        Form::Item(owner, key) => owner.is_name("salt") && key.as_text() == Some("grains.get"),
        _ => false,
    }
}

fn positional<'t, 's>(arguments: &'t [Argument<'s>]) -> Option<Vec<&'t Expr<'s>>> {
    arguments.iter().map(|argument| (argument.passing == Passing::Positional).then_some(&argument.value)).collect()
}

fn count(value: &Expr<'_>) -> Option<usize> {
    if let Form::Literal(Literal::Int(number)) = &*value.form { number.try_into().ok() } else { None }
}
