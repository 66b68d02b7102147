//! Lowering expressions. Each is written so that a filter can follow it without brackets.

use minijinja::Value;

use super::Lowering;
use crate::syntax::{Argument, Comparison, Expr, Form, Literal, Passing};
use crate::value::{Undefined, big_integer};

impl Lowering<'_> {
    pub(super) fn expression(&mut self, expression: &Expr<'_>) {
        let line = expression.line;
        match &*expression.form {
            Form::Literal(literal) => self.literal(literal),
            Form::Name(name) if name.is_ascii() => self.put(format_args!("{}.{name}", self.scope())),
            Form::Name(name) => self.put(format_args!("{}[\"{name}\"]", self.scope())),
            Form::Captured if self.autoescape => self.put("captured|filter(\"safe\",\"\")"),
            Form::Captured => self.put("captured"),
            Form::List(items) => self.collection(line, items, "list"),
            Form::Tuple(items) => self.collection(line, items, "tuple"),
            Form::Dict(entries) => self.collection(line, entries.iter().flat_map(|(key, value)| [key, value]), "dict"),
            Form::Concat(parts) => {
                self.collection(line, parts, if self.autoescape { "concat_markup" } else { "concat" })
            }
            Form::Attribute(subject, name) => self.apply(line, subject, format_args!("attribute(\"{name}\")")),
            Form::Item(subject, key) => {
                self.apply(line, subject, "item(");
                self.expression(key);
                self.put(")");
            }
            Form::Slice(subject, bounds) => self.slice(line, subject, bounds),
            Form::Call(callee, arguments) => self.call(line, callee, arguments, None),
            Form::Filter(subject, name, arguments) => {
                self.apply(line, subject, format_args!("filter(\"{name}\","));
                self.arguments(arguments, None);
            }
            Form::Test(subject, name, arguments) => {
                self.apply(line, subject, format_args!("test(\"{name}\","));
                self.arguments(arguments, None);
            }
            Form::Not(inner) => self.apply(line, inner, "invert"),
            Form::Negative(inner) => self.apply(line, inner, "negative"),
            Form::Positive(inner) => self.apply(line, inner, "positive"),
            Form::Arithmetic(operator, left, right) => {
                self.apply(line, left, format_args!("arithmetic({},", *operator as usize));
                self.expression(right);
                self.put(")");
            }
            Form::Compare(first, links) => self.comparison(line, first, links),
            Form::And(..) | Form::Or(..) => {
                self.put("(");
                self.logic(expression);
                self.put(")");
            }
            Form::Conditional { .. } => self.conditional(expression),
        }
    }

    /// An expression whose truth is about to be asked.
    pub(super) fn condition(&mut self, condition: &Expr<'_>) {
        match *condition.form {
            Form::Compare(..) | Form::Test(..) | Form::Not(_) => self.expression(condition),
            _ => self.apply(condition.line, condition, "testable"),
        }
    }

    pub(super) fn apply(&mut self, line: usize, subject: &Expr<'_>, filter: impl std::fmt::Display) {
        self.expression(subject);
        self.mark(line);
        self.put(format_args!("|{filter}"));
    }

    /// `caller` is the code for the body of a `call` block.
    pub(super) fn call(&mut self, line: usize, callee: &Expr<'_>, arguments: &[Argument<'_>], caller: Option<&str>) {
        self.apply(line, callee, "call(");
        self.arguments(arguments, caller);
    }

    /// First says how the last arguments are passed, as in `"name,*,**"`, then lists them all and closes the call.
    fn arguments(&mut self, arguments: &[Argument<'_>], caller: Option<&str>) {
        let labels = arguments.iter().filter_map(|argument| match argument.passing {
            Passing::Positional => None,
            Passing::Named(name) => Some(name),
            Passing::Spread => Some("*"),
            Passing::SpreadNamed => Some("**"),
        });
        let labels: Vec<&str> = labels.chain(caller.map(|_| "caller")).collect();
        self.put(format_args!("\"{}\"", labels.join(",")));
        for argument in arguments {
            self.put(",");
            self.expression(&argument.value);
        }
        if let Some(caller) = caller {
            self.put(format_args!(",{caller}"));
        }
        self.put(")");
    }

    /// A tag is kept to one line, since minijinja records no position for what spans several.
    fn literal(&mut self, literal: &Literal) {
        let value = match literal {
            Literal::None => return self.put("none"),
            Literal::Bool(flag) => return self.put(flag),
            Literal::Int(number) if i64::try_from(number).is_ok() => return self.put(number),
            Literal::Str(text) if !text.contains(['"', '\\', '\n', '\r']) => {
                return self.put(format_args!("\"{text}\""));
            }
            Literal::Int(number) => big_integer(number.clone()),
            Literal::Float(number) => Value::from(*number),
            Literal::Str(text) => Value::from(text.as_str()),
        };
        let constant = self.constant(value);
        self.put(constant);
    }

    fn collection<'t, 's: 't>(&mut self, line: usize, items: impl IntoIterator<Item = &'t Expr<'s>>, filter: &str) {
        self.put("[");
        for item in items {
            self.expression(item);
            self.put(",");
        }
        self.put("]");
        self.mark(line);
        self.put(format_args!("|{filter}"));
    }

    fn slice(&mut self, line: usize, subject: &Expr<'_>, bounds: &[Option<Expr<'_>>; 3]) {
        self.apply(line, subject, "slice(");
        for bound in bounds {
            match bound {
                Some(bound) => self.expression(bound),
                None => self.put("none"),
            }
            self.put(",");
        }
        self.put(")");
    }

    /// In `a < b < c`, `link` hands `b` on if it holds, and a broken link makes the rest false.
    fn comparison(&mut self, line: usize, first: &Expr<'_>, links: &[(Comparison, Expr<'_>)]) {
        self.expression(first);
        for (index, (comparison, next)) in links.iter().enumerate() {
            self.mark(line);
            let filter = if index + 1 == links.len() { "compare" } else { "link" };
            self.put(format_args!("|{filter}({},", *comparison as usize));
            self.expression(next);
            self.put(")");
        }
    }

    /// A run of one operator gets no inner brackets, which minijinja would count as nesting.
    fn logic(&mut self, expression: &Expr<'_>) {
        let (word, left, right) = match &*expression.form {
            Form::And(left, right) => (" and ", left, right),
            Form::Or(left, right) => (" or ", left, right),
            _ => return self.expression(expression),
        };
        if std::mem::discriminant(&*left.form) == std::mem::discriminant(&*expression.form) {
            self.logic(left);
            self.put("|testable");
        } else {
            self.condition(left);
        }
        self.put(word);
        self.expression(right);
    }

    /// `a if b else c if d else e` becomes `((b and [a]) or (d and [c]) or [e])[0]`, which does not nest however long it is.
    fn conditional(&mut self, expression: &Expr<'_>) {
        let mut rest = Some(expression);
        self.put("(");
        while let Some(Form::Conditional { condition, then, otherwise }) = rest.map(|rest| &*rest.form) {
            self.condition(condition);
            self.put(" and [");
            self.expression(then);
            self.put("] or ");
            rest = otherwise.as_ref();
        }
        self.put("[");
        match rest {
            Some(otherwise) => self.expression(otherwise),
            None => {
                let nothing = self.constant(Undefined::lenient("the condition is false, and there is no 'else'"));
                self.put(nothing);
            }
        }
        self.put("])[0]");
    }
}
