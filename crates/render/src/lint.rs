//! Finding what is wrong with a template without running it.

use brine_data::{Error, Result, error, text};

use crate::Template;
use crate::builtins::{filters, tests};
use crate::limits::with_stack;
use crate::pipe::{self, Renderer};
use crate::syntax::{self, Argument, Expr, Form, Options, Passing, Source, walk};

/// Finds errors of syntax, and unknown renderers, filters, tests and literally named `salt[..]` functions, also in
/// branches that would not be taken.
pub fn lint(template: Template<'_>, has_function: &dyn Fn(&str) -> bool) -> Vec<Error> {
    let starts_with_jinja =
        |text: &str| Ok(matches!(pipe::renderers(template, text)?[..], [Renderer::Jinja | Renderer::Stateconf(_), ..]));
    match text::decode(template.path, template.source).and_then(|text| starts_with_jinja(&text)) {
        Ok(true) => lint_jinja(template, has_function),
        Ok(false) => Vec::new(),
        Err(error) => vec![error],
    }
}

/// As [`lint`], for a file that Jinja alone renders, whatever its first line says.
pub fn lint_jinja(template: Template<'_>, has_function: &dyn Fn(&str) -> bool) -> Vec<Error> {
    with_stack(|| findings(template, has_function)).unwrap_or_else(|error| vec![error])
}

fn findings(template: Template<'_>, has_function: &dyn Fn(&str) -> bool) -> Result<Vec<Error>> {
    let text = text::decode(template.path, template.source)?;
    let (options, header) = Options::for_file(template.jinja_options, &text)?;
    let source = Source { path: template.path, text: &text, header };
    let body = syntax::parse(source, &options)?;

    let mut asked_about = Vec::new();
    walk::expressions(&body, &mut |expression| asked_about.extend(name_asked_about(expression)));
    let mut faults = Vec::new();
    walk::expressions(&body, &mut |expression| {
        if let Some((name, Err(error))) = check(expression, has_function)
            && !asked_about.contains(&name)
        {
            faults.push((expression.line, error));
        }
    });
    faults.sort_by_key(|(line, _)| *line);
    faults.dedup();
    Ok(faults.into_iter().map(|(line, error)| error.at(source.locate(line))).collect())
}

/// The name of the filter, test or function that `expression` uses, and whether that exists.
fn check(expression: &Expr<'_>, has_function: &dyn Fn(&str) -> bool) -> Option<(String, Result<()>)> {
    let (name, check): (&str, fn(&str) -> Result<()>) = match &*expression.form {
        Form::Filter(_, name, arguments) => match (name.as_str(), literal(arguments, 0), literal(arguments, 1)) {
            ("map", Some(filter), _) => (filter, filters::check),
            ("select" | "reject", Some(test), _) | ("selectattr" | "rejectattr", _, Some(test)) => (test, tests::check),
            _ => (name, filters::check),
        },
        Form::Test(_, name, _) => (name, tests::check),
        Form::Call(callee, _) => {
            let name = function_name(callee)?;
            let exists = has_function(&name).then_some(()).ok_or_else(|| error!("there is no function '{name}'"));
            return Some((name, exists));
        }
        _ => return None,
    };
    Some((name.to_owned(), check(name)))
}

/// A template that asks whether something exists presumably uses it only if it does.
fn name_asked_about(expression: &Expr<'_>) -> Option<String> {
    match &*expression.form {
        Form::Compare(name, links) if matches!(&links[..], [(_, salt)] if salt.is_name("salt")) => {
            name.as_text().map(String::from)
        }
        Form::Call(callee, arguments)
            if member(callee).is_some_and(|(salt, name)| salt.is_name("salt") && name == "get") =>
        {
            literal(arguments, 0).map(String::from)
        }
        Form::Test(name, test, _) if test == "filter" || test == "test" => name.as_text().map(String::from),
        Form::Test(function, test, _) if test == "defined" || test == "undefined" => function_name(function),
        _ => None,
    }
}

fn literal<'t>(arguments: &'t [Argument<'_>], index: usize) -> Option<&'t str> {
    arguments.get(index).filter(|argument| argument.passing == Passing::Positional)?.value.as_text()
}

/// The name in `salt['cmd.run']` or `salt.cmd.run`.
fn function_name(expression: &Expr<'_>) -> Option<String> {
    let (owner, name) = member(expression)?;
    if owner.is_name("salt") {
        return name.contains('.').then(|| name.to_owned());
    }
    let (salt, family) = member(owner)?;
    (salt.is_name("salt") && !family.contains('.')).then(|| format!("{family}.{name}"))
}

fn member<'t, 's>(expression: &'t Expr<'s>) -> Option<(&'t Expr<'s>, &'t str)> {
    match &*expression.form {
        Form::Attribute(owner, name) => Some((owner, name)),
        Form::Item(owner, key) => Some((owner, key.as_text()?)),
        _ => None,
    }
}
