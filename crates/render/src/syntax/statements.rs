//! The grammar of tags.

use brine_data::{Error, Result, error};

use super::tokens::{Kind, Parser};
use super::{Binding, Body, Expr, For, Form, Literal, Macro, Statement, Tag, Target};

const TAGS: [&str; 27] = [
    "autoescape",
    "block",
    "break",
    "call",
    "continue",
    "do",
    "elif",
    "else",
    "extends",
    "filter",
    "for",
    "from",
    "if",
    "import",
    "import_json",
    "import_text",
    "import_yaml",
    "include",
    "load_json",
    "load_text",
    "load_yaml",
    "macro",
    "print",
    "profile",
    "raw",
    "set",
    "with",
];

/// A tag whose body is being read.
#[derive(Clone, Copy)]
struct Open<'s> {
    name: &'s str,
    line: usize,
}

type Parsed<'s> = Result<Tag<'s>>;

impl<'s> Parser<'s> {
    pub fn template(&mut self) -> Result<Body<'s>> {
        self.statements(None, &[]).map(|(body, _)| body)
    }

    /// Reads up to and including the name of one of `ends`, the last of which closes `open`.
    fn statements(&mut self, open: Option<Open<'s>>, ends: &[&str]) -> Result<(Body<'s>, &'s str)> {
        let mut body = Vec::new();
        loop {
            let line = self.line();
            let kind = match (self.take(), open.zip(ends.last())) {
                (Kind::Text(text), _) => {
                    body.push(Statement { line, kind: Tag::Text(text) });
                    continue;
                }
                (Kind::PrintStart, _) => Tag::Print(self.tuple(Self::expression)?),
                (Kind::BlockStart, closing) => {
                    let name = self.name()?;
                    if ends.contains(&name) {
                        return Ok((body, name));
                    }
                    let tag = self.tag(Open { name, line })?;
                    tag.ok_or_else(|| self.fault_on(line, unknown_tag(name, closing)))?
                }
                (_, None) => return Ok((body, "")),
                (_, Some((open, end))) => {
                    let error = error!("this '{}' is never closed", open.name);
                    return Err(self.fault_on(open.line, error.with_hint(format!("add {{% {end} %}}"))));
                }
            };
            self.end_tag()?;
            body.push(Statement { line, kind });
        }
    }

    /// Ends the opening tag and reads its body.
    fn body(&mut self, open: Open<'s>, ends: &[&str]) -> Result<(Body<'s>, &'s str)> {
        self.skip(":");
        self.end_tag()?;
        self.nested(|parser| parser.statements(Some(open), ends))
    }

    fn body_until(&mut self, open: Open<'s>, end: &str) -> Result<Body<'s>> {
        self.body(open, &[end]).map(|(body, _)| body)
    }

    /// Runs `parse` inside a loop of its own, or cut off from the loops around it.
    fn looping<T>(&mut self, in_loop: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.in_loop, in_loop);
        let parsed = parse(self);
        self.in_loop = outer;
        parsed
    }

    fn tag(&mut self, open: Open<'s>) -> Result<Option<Tag<'s>>> {
        let tag = match open.name {
            "if" => self.if_tag(open),
            "for" => self.for_tag(open),
            "set" => self.set_tag(open),
            "do" => self.tuple(Self::expression).map(Tag::Do),
            "print" => self.print_tag(open),
            "break" | "continue" if !self.in_loop => Err(self.fault(error!("'{}' is outside a loop", open.name))),
            "break" => Ok(Tag::Break),
            "continue" => Ok(Tag::Continue),
            "with" => self.with_tag(open),
            "filter" => self.filter_tag(open),
            "macro" => self.macro_tag(open),
            "call" => self.call_tag(open),
            "from" => self.selective_import(),
            "import" => self.import_tag(None),
            "import_yaml" => self.import_tag(Some("load_yaml")),
            "import_json" => self.import_tag(Some("load_json")),
            "import_text" => self.import_tag(Some("load_text")),
            "load_yaml" | "load_json" | "load_text" => self.load_tag(open),
            "include" => self.include_tag(),
            "extends" => self.expression().map(Tag::Extends),
            "block" => self.block_tag(open),
            "autoescape" => self.autoescape_tag(open),
            "profile" => self.profile_tag(open),
            _ => return Ok(None),
        };
        tag.map(Some)
    }

    fn if_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let mut branches = Vec::new();
        loop {
            let condition = self.tuple(Self::disjunction)?;
            let (body, end) = self.body(open, &["elif", "else", "endif"])?;
            branches.push((condition, body));
            match end {
                "elif" => {}
                "else" if self.at("if") => {
                    return Err(self.fault(error!("'else' takes no condition").with_hint("write 'elif'")));
                }
                "else" => return Ok(Tag::If { branches, otherwise: self.body_until(open, "endif")? }),
                _ => return Ok(Tag::If { branches, otherwise: Vec::new() }),
            }
        }
    }

    fn for_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let target = self.targets()?;
        self.expect("in")?;
        let items = self.tuple(Self::disjunction)?;
        let condition = if self.skip("if") { Some(self.expression()?) } else { None };
        let recursive = self.skip("recursive");
        let (body, end) = self.looping(true, |parser| parser.body(open, &["else", "endfor"]))?;
        let otherwise = match end {
            "else" => self.looping(self.in_loop && !recursive, |parser| parser.body_until(open, "endfor"))?,
            _ => Vec::new(),
        };
        Ok(Tag::For(Box::new(For { target, items, condition, recursive, body, otherwise })))
    }

    fn set_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let target = self.targets()?;
        if self.skip("=") {
            return Ok(Tag::Set { target, value: self.tuple(Self::expression)? });
        }
        if self.at("[") || self.at(".") {
            let error = error!("'set' assigns only to a variable or to an attribute of a namespace");
            return Err(self.fault(error.with_hint("change a mapping with {% do mapping.update({key: value}) %}")));
        }
        let value = self.filters(self.node(open.line, Form::Captured)?)?;
        Ok(Tag::Capture { target: Some(target), value, body: self.body_until(open, "endset")? })
    }

    fn print_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let mut body = Vec::new();
        while !self.at_tag_end() && (body.is_empty() || self.skip(",")) {
            body.push(Statement { line: open.line, kind: Tag::Print(self.expression()?) });
        }
        Ok(Tag::With { bindings: Vec::new(), body })
    }

    fn with_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let mut bindings = Vec::new();
        while !self.at_tag_end() && (bindings.is_empty() || self.skip(",")) {
            let target = self.targets()?;
            self.expect("=")?;
            bindings.push((target, self.expression()?));
        }
        Ok(Tag::With { bindings, body: self.body_until(open, "endwith")? })
    }

    fn filter_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let first = self.filter(self.node(open.line, Form::Captured)?)?;
        Ok(Tag::Capture { target: None, value: self.filters(first)?, body: self.body_until(open, "endfilter")? })
    }

    fn load_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        self.expect("as")?;
        let target = Some(self.targets()?);
        let text = self.node(open.line, Form::Captured)?;
        let value = self.node(open.line, Form::Filter(text, open.name.to_owned(), Vec::new()))?;
        Ok(Tag::Capture { target, value, body: self.body_until(open, "endload")? })
    }

    fn macro_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let name = self.variable()?;
        if !self.at("(") {
            return Err(self.expected("'('"));
        }
        let parameters = self.parameters()?;
        let body = self.looping(false, |parser| parser.body_until(open, "endmacro"))?;
        Ok(Tag::Macro(Macro { name, parameters, body }))
    }

    fn call_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let parameters = if self.at("(") { self.parameters()? } else { Vec::new() };
        let call = self.expression()?;
        if !matches!(*call.form, Form::Call(..)) {
            return Err(self.fault(error!("'call' needs a macro to call").with_hint("write {% call name() %}")));
        }
        let body = self.looping(false, |parser| parser.body_until(open, "endcall"))?;
        Ok(Tag::CallBlock { call, caller: Macro { name: "caller", parameters, body } })
    }

    fn parameters(&mut self) -> Result<Vec<(&'s str, Option<Expr<'s>>)>> {
        let parameters = self.separated(")", |parser| {
            let name = parser.variable()?;
            Ok((name, if parser.skip("=") { Some(parser.expression()?) } else { None }))
        })?;
        let after_defaults = parameters.iter().skip_while(|(_, default)| default.is_none());
        match after_defaults.into_iter().find(|(_, default)| default.is_none()) {
            Some((name, _)) => Err(self.fault(error!("'{name}' has no default but follows a parameter with one"))),
            None => Ok(parameters),
        }
    }

    fn import_tag(&mut self, filter: Option<&'static str>) -> Parsed<'s> {
        let path = self.expression()?;
        self.expect("as")?;
        let name = self.variable()?;
        let binding = filter.map_or(Binding::Module(name), |filter| Binding::Loaded { name, filter });
        Ok(Tag::Import { path, with_context: self.context().unwrap_or(false), binding })
    }

    fn selective_import(&mut self) -> Parsed<'s> {
        let path = self.expression()?;
        self.expect("import")?;
        let mut names = Vec::new();
        let with_context = loop {
            if let Some(with_context) = self.context() {
                break with_context;
            }
            let name = self.variable()?;
            if name.starts_with('_') {
                return Err(self.fault(error!("'{name}' cannot be imported, because it starts with an underscore")));
            }
            names.push((name, if self.skip("as") { self.variable()? } else { name }));
            if !self.skip(",") {
                break self.context().unwrap_or(false);
            }
        };
        Ok(Tag::Import { path, with_context, binding: Binding::Names(names) })
    }

    fn include_tag(&mut self) -> Parsed<'s> {
        let path = self.expression()?;
        let ignore_missing = self.ahead(1, "missing") && self.skip("ignore") && self.skip("missing");
        Ok(Tag::Include { path, ignore_missing, with_context: self.context().unwrap_or(true) })
    }

    /// `with context` or `without context`.
    fn context(&mut self) -> Option<bool> {
        let with = self.at("with");
        (self.ahead(1, "context") && (self.skip("with") || self.skip("without")) && self.skip("context"))
            .then_some(with)
    }

    fn block_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let name = self.name()?;
        if self.block_names.contains(&name) {
            return Err(self.fault(error!("the block '{name}' is defined twice")));
        }
        self.block_names.push(name);
        let (scoped, required) = (self.skip("scoped"), self.skip("required"));
        let body = self.looping(false, |parser| parser.body_until(open, "endblock"))?;
        self.skip(name);
        Ok(Tag::Block { name, scoped, required, body })
    }

    fn autoescape_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        let Form::Literal(Literal::Bool(enabled)) = *self.expression()?.form else {
            return Err(self.fault(error!("'autoescape' takes only a literal true or false")));
        };
        Ok(Tag::Autoescape { enabled, body: self.body_until(open, "endautoescape")? })
    }

    fn profile_tag(&mut self, open: Open<'s>) -> Parsed<'s> {
        self.expect("as")?;
        Ok(Tag::Profile { label: self.expression()?, body: self.body_until(open, "endprofile")? })
    }

    fn targets(&mut self) -> Result<Target> {
        let first = self.target()?;
        if !self.at(",") {
            return Ok(first);
        }
        let mut targets = vec![first];
        while self.skip(",") && !self.at(")") && !self.at("in") {
            targets.push(self.target()?);
        }
        Ok(Target::Tuple(targets))
    }

    fn target(&mut self) -> Result<Target> {
        if self.skip("(") {
            let targets = self.nested(Self::targets)?;
            return self.expect(")").map(|()| targets);
        }
        let name = self.variable()?;
        Ok(match self.skip(".") {
            true => Target::Attribute { namespace: name.to_owned(), name: self.name()?.to_owned() },
            false => Target::Name(name.into()),
        })
    }

    fn variable(&mut self) -> Result<&'s str> {
        match self.name()? {
            name @ ("true" | "false" | "none" | "True" | "False" | "None") => {
                Err(self.fault(error!("'{name}' cannot be the name of a variable")))
            }
            name => Ok(name),
        }
    }
}

fn unknown_tag(name: &str, closing: Option<(Open<'_>, &&str)>) -> Error {
    let belongs_elsewhere = name.starts_with("end") || name == "else" || name == "elif";
    match closing {
        Some((open, end)) if belongs_elsewhere => error!("'{name}' does not belong here")
            .with_hint(format!("the '{}' on line {} is still open, and ends with '{end}'", open.name, open.line)),
        None if belongs_elsewhere => error!("'{name}' has no tag to belong to"),
        _ if name == "elseif" => error!("there is no tag '{name}'").with_hint("write 'elif'"),
        _ => error!("there is no tag '{name}'").suggesting(name, TAGS),
    }
}
