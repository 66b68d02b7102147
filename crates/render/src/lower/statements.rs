//! Lowering tags.

use minijinja::Value;

use super::{Block, LoopPlan, Lowering, MacroPlan};
use crate::syntax::{Binding, Body, Expr, For, Form, Macro, Statement, Tag, Target, walk};

/// minijinja counts each `elif` as a level of nesting, so more branches than this are lowered side by side.
const MOST_NESTED_BRANCHES: usize = 2;

impl Lowering<'_> {
    pub(super) fn body(&mut self, body: &[Statement<'_>]) {
        for statement in body {
            self.mark(statement.line);
            let prints = matches!(statement.kind, Tag::Text(_) | Tag::Print(_) | Tag::Block { .. });
            if prints && self.unit.may_have_extended {
                self.put("{% if not scope0|has_extended %}");
                self.statement(statement);
                self.put("{% endif %}");
            } else {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Statement<'_>) {
        let (line, scope) = (statement.line, self.scope());
        match &statement.kind {
            Tag::Text(text) => self.text(line, text),
            Tag::Print(value) if self.autoescape => self.print(|this| this.apply(line, value, "escaped")),
            Tag::Print(value) => self.print(|this| this.expression(value)),
            Tag::Do(value) => self.evaluate("_", |this| this.expression(value)),
            Tag::If { branches, otherwise } => self.branches(branches, otherwise),
            Tag::For(each) => self.for_loop(line, each),
            Tag::Break => self.leave_round(true),
            Tag::Continue => self.leave_round(false),
            Tag::Set { target, value } => self.assign(line, &scope, target, |this| this.expression(value)),
            Tag::Capture { target, value, body } => self.capture(line, target.as_ref(), value, body),
            Tag::With { bindings, body } => self.with(line, bindings, body),
            Tag::Macro(definition) => {
                let closure = self.closure(line, definition);
                self.assign(line, &scope, &Target::Name(definition.name.into()), |this| this.put(closure));
            }
            Tag::CallBlock { call, caller } => {
                let closure = self.closure(line, caller);
                if let Form::Call(callee, arguments) = &*call.form {
                    self.print(|this| this.call(line, callee, arguments, Some(&closure)));
                }
            }
            Tag::Import { path, with_context, binding } => self.import(line, path, *with_context, binding),
            Tag::Include { path, with_context, ignore_missing } => {
                self.print(|this| {
                    this.apply(line, path, format_args!("include({scope},{with_context},{ignore_missing})"))
                });
            }
            Tag::Extends(path) => {
                self.evaluate("_", |this| this.apply(line, path, "extend(scope0)"));
                self.unit.may_have_extended = true;
            }
            Tag::Block { name, scoped, required, body } => {
                let body = self.unit(|this| this.body(body));
                self.blocks.push(Block { name: (*name).to_owned(), required: *required, body });
                self.put(format_args!("{{{{ {scope}|block(\"{name}\",{scoped}) }}}}"));
            }
            Tag::Autoescape { enabled, body } => {
                let outer = std::mem::replace(&mut self.autoescape, *enabled);
                self.with(line, &[], body);
                self.autoescape = outer;
            }
            Tag::Profile { label, body } => {
                self.evaluate("_", |this| this.expression(label));
                self.body(body);
            }
        }
    }

    /// Text goes in as it is, but for a brace that minijinja could take for the start of a tag.
    fn text(&mut self, mut line: usize, text: &str) {
        self.unit.text_size += text.len();
        let mut rest = text;
        while !rest.is_empty() {
            let opens_tag =
                |(at, _): &(usize, &str)| matches!(rest.as_bytes().get(at + 1), None | Some(b'{' | b'%' | b'#'));
            let brace = rest.match_indices('{').find(opens_tag).map(|(at, _)| at);
            let plain = &rest[..brace.unwrap_or(rest.len())];
            match self.newline {
                "\n" => self.put(plain),
                newline => self.put(plain.replace('\n', newline)),
            }
            // The empty comment keeps this text, and so its position, apart from any that follows.
            let Some(brace) = brace else { return self.put("{##}") };
            line += plain.matches('\n').count();
            self.mark(line);
            self.put("{{ \"{\" }}");
            rest = &rest[brace + 1..];
        }
    }

    fn print(&mut self, value: impl FnOnce(&mut Self)) {
        self.put("{{ ");
        value(self);
        self.put(" }}");
    }

    /// Keeps a value in one of minijinja's own variables.
    fn evaluate(&mut self, variable: &str, value: impl FnOnce(&mut Self)) {
        self.put(format_args!("{{% set {variable} = "));
        value(self);
        self.put(" %}");
    }

    fn assign(&mut self, line: usize, scope: &str, target: &Target, value: impl FnOnce(&mut Self)) {
        let target = self.constant(Value::from_object(target.clone()));
        self.evaluate("_", |this| {
            this.mark(line);
            this.put(format_args!("{scope}|assign({target},"));
            value(this);
            this.put(")");
        });
    }

    fn branches(&mut self, branches: &[(Expr<'_>, Body<'_>)], otherwise: &[Statement<'_>]) {
        if branches.len() > MOST_NESTED_BRANCHES {
            return self.many_branches(branches, otherwise);
        }
        for (index, (condition, body)) in branches.iter().enumerate() {
            self.put(if index == 0 { "{% if " } else { "{% elif " });
            self.condition(condition);
            self.put(" %}");
            self.body(body);
        }
        self.put("{% else %}");
        self.body(otherwise);
        self.put("{% endif %}");
    }

    fn many_branches(&mut self, branches: &[(Expr<'_>, Body<'_>)], otherwise: &[Statement<'_>]) {
        let undecided = format!("undecided{}", self.unit.code.len());
        self.put(format_args!("{{% set {undecided} = true %}}"));
        for (condition, body) in branches {
            self.put(format_args!("{{% if {undecided} and "));
            self.condition(condition);
            self.put(format_args!(" %}}{{% set {undecided} = false %}}"));
            self.body(body);
            self.put("{% endif %}");
        }
        self.put(format_args!("{{% if {undecided} %}}"));
        self.body(otherwise);
        self.put("{% endif %}");
    }

    /// The values are worked out in the outer scope, so none sees another.
    fn with(&mut self, line: usize, bindings: &[(Target, Expr<'_>)], body: &[Statement<'_>]) {
        let inner = format!("scope{}", self.unit.depth + 1);
        self.put(format_args!("{{% set {inner} = {}|enter %}}", self.scope()));
        for (target, value) in bindings {
            self.assign(line, &inner, target, |this| this.expression(value));
        }
        self.unit.depth += 1;
        self.body(body);
        self.unit.depth -= 1;
    }

    /// Jumping out of a capture would leave it open, so a `break` or `continue` in one first leaves a loop of one round.
    fn capture(&mut self, line: usize, target: Option<&Target>, value: &Expr<'_>, body: &[Statement<'_>]) {
        let may_leave = leaves_round(body);
        let may_have_extended = std::mem::take(&mut self.unit.may_have_extended);
        self.put(if may_leave { "{% set captured %}{% for _ in [0] %}" } else { "{% set captured %}" });
        self.with(line, &[], body);
        self.put(if may_leave { "{% endfor %}{% endset %}" } else { "{% endset %}" });
        self.unit.may_have_extended = may_have_extended;
        if may_leave {
            let depth = self.unit.loop_depth;
            self.put(format_args!("{{% if loop{depth}|has_left %}}{{% continue %}}{{% endif %}}"));
        }
        self.mark(line);
        match target {
            Some(target) => self.assign(line, &self.scope(), target, |this| this.expression(value)),
            None => self.print(|this| this.expression(value)),
        }
    }

    fn for_loop(&mut self, line: usize, each: &For<'_>) {
        let condition = each.condition.as_ref().map(|condition| {
            self.unit(|this| {
                this.put("{% if ");
                this.condition(condition);
                this.put(" %}keep{% endif %}");
            })
        });
        let recursion = each.recursive.then(|| self.unit(|this| this.rounds(line, each)));
        let reads_loop = walk::mentions(&each.body, "loop") || has_scoped_block(&each.body);
        let plan = LoopPlan { target: each.target.clone(), condition, recursion, reads_loop };
        let (plan, scope) = (self.constant(Value::from_object(plan)), self.scope());
        if each.recursive {
            return self.print(|this| this.apply(line, &each.items, format_args!("recurse({scope},{plan})")));
        }
        let variable = format!("loop{}", self.unit.depth + 1);
        self.evaluate(&variable, |this| this.apply(line, &each.items, format_args!("start({scope},{plan})")));
        self.rounds(line, each);
    }

    /// Runs the loop that is in its variable already. Each round has a scope of its own.
    fn rounds(&mut self, line: usize, each: &For<'_>) {
        self.unit.depth += 1;
        let (depth, scope) = (self.unit.depth, self.scope());
        let outer_loop = std::mem::replace(&mut self.unit.loop_depth, depth);
        let outer_size = self.unit.text_size;
        self.mark(line);
        self.put(format_args!(
            "{{% for _ in forever %}}{{% set {scope} = loop{depth}|next({}) %}}",
            text_size(&each.body)
        ));
        self.put(format_args!("{{% if not {scope} %}}{{% break %}}{{% endif %}}"));
        self.body(&each.body);
        if !each.otherwise.is_empty() {
            self.put(format_args!("{{% set _ = loop{depth}|complete %}}"));
        }
        self.put("{% endfor %}");
        (self.unit.depth, self.unit.loop_depth, self.unit.text_size) = (depth - 1, outer_loop, outer_size);
        if !each.otherwise.is_empty() {
            self.put(format_args!("{{% if not loop{depth}|has_completed %}}"));
            self.with(line, &[], &each.otherwise);
            self.put("{% endif %}");
        }
    }

    fn leave_round(&mut self, is_last: bool) {
        let depth = self.unit.loop_depth;
        self.put(format_args!("{{% set _ = loop{depth}|leave({is_last}) %}}{{% continue %}}"));
    }

    /// The code that makes a macro which sees the current scope.
    fn closure(&mut self, line: usize, definition: &Macro<'_>) -> String {
        let body = self.unit(|this| {
            for (name, default) in &definition.parameters {
                if let Some(default) = default {
                    this.put(format_args!("{{% if scope0|lacks(\"{name}\") %}}"));
                    this.assign(line, "scope0", &Target::Name((*name).into()), |this| this.expression(default));
                    this.put("{% endif %}");
                }
            }
            this.body(&definition.body);
        });
        let is_parameter = |name| definition.parameters.iter().any(|(own, _)| *own == name);
        let reads = |name| !is_parameter(name) && walk::mentions(&definition.body, name);
        let plan = self.constant(Value::from_object(MacroPlan {
            name: definition.name.to_owned(),
            parameters: definition
                .parameters
                .iter()
                .map(|(name, default)| ((*name).into(), default.is_some()))
                .collect(),
            reads_varargs: reads("varargs"),
            reads_kwargs: reads("kwargs"),
            reads_caller: reads("caller"),
            autoescape: self.autoescape,
            body,
        }));
        format!("{}|closure({plan})", self.scope())
    }

    fn import(&mut self, line: usize, path: &Expr<'_>, with_context: bool, binding: &Binding<'_>) {
        let scope = self.scope();
        self.evaluate("module", |this| this.apply(line, path, format_args!("import({scope},{with_context})")));
        match binding {
            Binding::Module(name) => self.put(format_args!("{{% set _ = {scope}|bind(\"{name}\",module) %}}")),
            Binding::Names(names) => {
                for (name, alias) in names {
                    self.put(format_args!("{{% set _ = {scope}|bind(\"{alias}\",module|attribute(\"{name}\")) %}}"));
                }
            }
            Binding::Loaded { name, filter } => {
                let load = |this: &mut Self| this.put(format_args!("module|filter(\"{filter}\",\"\")"));
                self.assign(line, &scope, &Target::Name((*name).into()), load);
            }
        }
    }
}

/// Whether `body` holds a `break` or `continue` for a loop around it.
fn leaves_round(body: &[Statement<'_>]) -> bool {
    body.iter().any(|statement| match &statement.kind {
        Tag::Break | Tag::Continue => true,
        Tag::For(each) => leaves_round(&each.otherwise),
        other => other.bodies().into_iter().any(|inner| leaves_round(inner)),
    })
}

fn has_scoped_block(body: &[Statement<'_>]) -> bool {
    let mut found = false;
    walk::statements(body, &mut |statement| found |= matches!(statement.kind, Tag::Block { scoped: true, .. }));
    found
}

/// The most literal text that one round of a loop prints, leaving aside inner loops.
fn text_size(body: &[Statement<'_>]) -> usize {
    let sizes = body.iter().map(|statement| match &statement.kind {
        Tag::Text(text) => text.len(),
        Tag::For(each) => text_size(&each.otherwise),
        other => other.bodies().into_iter().map(|inner| text_size(inner)).max().unwrap_or(0),
    });
    sizes.sum()
}
