//! Visiting every part of a tree.

use super::{Body, Expr, Form, Macro, Statement, Tag};

impl<'s> Form<'s> {
    pub fn children(&self) -> Vec<&Expr<'s>> {
        match self {
            Form::Literal(_) | Form::Name(_) | Form::Captured => Vec::new(),
            Form::List(items) | Form::Tuple(items) | Form::Concat(items) => items.iter().collect(),
            Form::Dict(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            Form::Attribute(inner, _) | Form::Not(inner) | Form::Negative(inner) | Form::Positive(inner) => vec![inner],
            Form::Item(left, right)
            | Form::Arithmetic(_, left, right)
            | Form::And(left, right)
            | Form::Or(left, right) => vec![left, right],
            Form::Slice(subject, bounds) => [subject].into_iter().chain(bounds.iter().flatten()).collect(),
            Form::Call(subject, arguments)
            | Form::Filter(subject, _, arguments)
            | Form::Test(subject, _, arguments) => {
                [subject].into_iter().chain(arguments.iter().map(|argument| &argument.value)).collect()
            }
            Form::Compare(first, rest) => [first].into_iter().chain(rest.iter().map(|(_, next)| next)).collect(),
            Form::Conditional { condition, then, otherwise } => {
                [condition, then].into_iter().chain(otherwise).collect()
            }
        }
    }
}

impl<'s> Macro<'s> {
    fn defaults(&self) -> impl Iterator<Item = &Expr<'s>> {
        self.parameters.iter().filter_map(|(_, default)| default.as_ref())
    }
}

impl<'s> Tag<'s> {
    /// The expressions written in the tag itself.
    pub fn expressions(&self) -> Vec<&Expr<'s>> {
        match self {
            Tag::Text(_) | Tag::Break | Tag::Continue | Tag::Block { .. } | Tag::Autoescape { .. } => Vec::new(),
            Tag::Print(value) | Tag::Do(value) | Tag::Extends(value) => vec![value],
            Tag::Set { value, .. } | Tag::Capture { value, .. } => vec![value],
            Tag::Import { path, .. } | Tag::Include { path, .. } => vec![path],
            Tag::Profile { label, .. } => vec![label],
            Tag::If { branches, .. } => branches.iter().map(|(condition, _)| condition).collect(),
            Tag::For(each) => [&each.items].into_iter().chain(&each.condition).collect(),
            Tag::With { bindings, .. } => bindings.iter().map(|(_, value)| value).collect(),
            Tag::Macro(definition) => definition.defaults().collect(),
            Tag::CallBlock { call, caller } => [call].into_iter().chain(caller.defaults()).collect(),
        }
    }

    pub fn bodies(&self) -> Vec<&Body<'s>> {
        match self {
            Tag::If { branches, otherwise } => branches.iter().map(|(_, body)| body).chain([otherwise]).collect(),
            Tag::For(each) => vec![&each.body, &each.otherwise],
            Tag::Macro(definition) | Tag::CallBlock { caller: definition, .. } => vec![&definition.body],
            Tag::Capture { body, .. }
            | Tag::With { body, .. }
            | Tag::Block { body, .. }
            | Tag::Autoescape { body, .. }
            | Tag::Profile { body, .. } => vec![body],
            _ => Vec::new(),
        }
    }
}

pub fn statements<'t, 's>(body: &'t [Statement<'s>], visit: &mut impl FnMut(&'t Statement<'s>)) {
    for statement in body {
        visit(statement);
        for inner in statement.kind.bodies() {
            statements(inner, visit);
        }
    }
}

pub fn expressions<'t, 's>(body: &'t [Statement<'s>], visit: &mut impl FnMut(&'t Expr<'s>)) {
    statements(body, &mut |statement| {
        let mut pending = statement.kind.expressions();
        while let Some(next) = pending.pop() {
            visit(next);
            pending.extend(next.form.children());
        }
    });
}

/// Whether the variable `name` is read anywhere in `body`.
pub fn mentions(body: &[Statement<'_>], name: &str) -> bool {
    let mut found = false;
    expressions(body, &mut |expression| found |= expression.is_name(name));
    found
}
