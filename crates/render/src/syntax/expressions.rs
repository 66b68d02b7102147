//! The grammar of expressions, from the loosest binding to the tightest.

use brine_data::{Result, error};

use super::tokens::{Kind, Parser};
use super::{Argument, Comparison, Expr, Form, Literal, Operator, Passing};
use crate::limits::MAX_CHAIN;

type Parsed<'s> = Result<Expr<'s>>;

impl<'s> Parser<'s> {
    /// One expression, or several that commas make a tuple of.
    pub fn tuple(&mut self, item: fn(&mut Self) -> Parsed<'s>) -> Parsed<'s> {
        let first = item(self)?;
        if !self.at(",") {
            return Ok(first);
        }
        let line = first.line;
        let mut items = vec![first];
        while self.skip(",") && !self.at_tag_end() && !self.at(")") {
            items.push(item(self)?);
        }
        self.node(line, Form::Tuple(items))
    }

    pub fn expression(&mut self) -> Parsed<'s> {
        // `a if b else c if d else e` is gathered first, so that a long one does not count as nesting.
        let (mut choices, mut last) = (Vec::new(), self.disjunction()?);
        while self.skip("if") {
            let condition = self.disjunction()?;
            if self.skip("else") {
                choices.push((std::mem::replace(&mut last, self.disjunction()?), condition));
            } else {
                last = self.node(last.line, Form::Conditional { condition, then: last, otherwise: None })?;
            }
        }
        choices.into_iter().try_rfold(last, |otherwise, (then, condition)| {
            self.node(then.line, Form::Conditional { condition, then, otherwise: Some(otherwise) })
        })
    }

    /// An expression that stops before `if`.
    pub fn disjunction(&mut self) -> Parsed<'s> {
        let mut left = self.conjunction()?;
        while self.skip("or") {
            let right = self.conjunction()?;
            left = self.node(left.line, Form::Or(left, right))?;
        }
        Ok(left)
    }

    fn conjunction(&mut self) -> Parsed<'s> {
        let mut left = self.negation()?;
        while self.skip("and") {
            let right = self.negation()?;
            left = self.node(left.line, Form::And(left, right))?;
        }
        Ok(left)
    }

    fn negation(&mut self) -> Parsed<'s> {
        if !self.skip("not") {
            return self.comparison();
        }
        let inner = self.nested(Self::negation)?;
        self.node(inner.line, Form::Not(inner))
    }

    fn comparison(&mut self) -> Parsed<'s> {
        let first = self.sum()?;
        let mut rest = Vec::new();
        loop {
            let comparison = if self.at("not") && self.ahead(1, "in") {
                self.take();
                self.take();
                Some(Comparison::NotIn)
            } else {
                Comparison::ALL.into_iter().find(|comparison| self.skip(comparison.symbol()))
            };
            match comparison {
                Some(comparison) => rest.push((comparison, self.sum()?)),
                None if rest.is_empty() => return Ok(first),
                None => return self.node(first.line, Form::Compare(first, rest)),
            }
        }
    }

    fn sum(&mut self) -> Parsed<'s> {
        self.arithmetic(&[Operator::Add, Operator::Subtract], Self::concatenation)
    }

    fn concatenation(&mut self) -> Parsed<'s> {
        let first = self.product()?;
        if !self.at("~") {
            return Ok(first);
        }
        let line = first.line;
        let mut parts = vec![first];
        while self.skip("~") {
            parts.push(self.product()?);
        }
        self.node(line, Form::Concat(parts))
    }

    fn product(&mut self) -> Parsed<'s> {
        self.arithmetic(
            &[Operator::Multiply, Operator::Divide, Operator::FloorDivide, Operator::Remainder],
            Self::power,
        )
    }

    /// Unlike Python's, this groups from the left.
    fn power(&mut self) -> Parsed<'s> {
        self.arithmetic(&[Operator::Power], Self::filtered)
    }

    fn arithmetic(&mut self, operators: &[Operator], operand: fn(&mut Self) -> Parsed<'s>) -> Parsed<'s> {
        let mut left = operand(self)?;
        while let Some(operator) = operators.iter().find(|operator| self.skip(operator.symbol())) {
            let right = operand(self)?;
            left = self.node(right.line, Form::Arithmetic(*operator, left, right))?;
        }
        Ok(left)
    }

    fn filtered(&mut self) -> Parsed<'s> {
        let mut subject = self.signed()?;
        loop {
            subject = match self.peek() {
                Kind::Operator("|") => self.filters(subject)?,
                Kind::Operator("(") => self.call(subject)?,
                Kind::Name("is") => self.test(subject)?,
                _ => return Ok(subject),
            }
        }
    }

    fn signed(&mut self) -> Parsed<'s> {
        let sign: fn(Expr<'s>) -> Form<'s> = match self.peek() {
            Kind::Operator("-") => Form::Negative,
            Kind::Operator("+") => Form::Positive,
            _ => return self.postfixed(),
        };
        self.take();
        let inner = self.nested(Self::signed)?;
        self.node(inner.line, sign(inner))
    }

    fn postfixed(&mut self) -> Parsed<'s> {
        let mut subject = self.primary()?;
        loop {
            subject = match self.peek() {
                Kind::Operator(".") => self.attribute(subject)?,
                Kind::Operator("[") => self.nested(|parser| parser.subscript(subject))?,
                Kind::Operator("(") => self.call(subject)?,
                _ => return Ok(subject),
            }
        }
    }

    fn primary(&mut self) -> Parsed<'s> {
        let line = self.line();
        let form = match self.peek() {
            Kind::Name(_) => match self.name()? {
                "true" | "True" => Form::Literal(Literal::Bool(true)),
                "false" | "False" => Form::Literal(Literal::Bool(false)),
                "none" | "None" => Form::Literal(Literal::None),
                name => Form::Name(name),
            },
            Kind::Literal(_) => Form::Literal(self.literal()?),
            Kind::Operator("(") if self.ahead(1, ")") => Form::Tuple(self.separated(")", Self::expression)?),
            Kind::Operator("(") => {
                self.take();
                let inner = self.nested(|parser| parser.tuple(Self::expression))?;
                return self.expect(")").map(|()| inner);
            }
            Kind::Operator("[") => Form::List(self.separated("]", Self::expression)?),
            Kind::Operator("{") => Form::Dict(self.separated("}", |parser| {
                let key = parser.expression()?;
                parser.expect(":")?;
                Ok((key, parser.expression()?))
            })?),
            _ => return Err(self.expected("a value")),
        };
        self.node(line, form)
    }

    /// Strings that follow each other are one.
    fn literal(&mut self) -> Result<Literal> {
        let Kind::Literal(mut literal) = self.take() else { return Err(self.expected("a value")) };
        while let (Literal::Str(text), Kind::Literal(Literal::Str(more))) = (&mut literal, self.peek()) {
            text.push_str(more);
            self.take();
        }
        Ok(literal)
    }

    /// Takes an opening bracket and the items up to `close`.
    pub fn separated<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.take();
        let mut items = Vec::new();
        while !self.skip(close) {
            items.push(self.nested(&item)?);
            if !self.skip(",") && !self.at(close) {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
        }
        Ok(items)
    }

    fn attribute(&mut self, subject: Expr<'s>) -> Parsed<'s> {
        self.take();
        let line = self.line();
        let form = match self.peek() {
            Kind::Literal(Literal::Int(_)) => Form::Item(subject, self.primary()?),
            _ => Form::Attribute(subject, self.name()?),
        };
        self.node(line, form)
    }

    fn subscript(&mut self, subject: Expr<'s>) -> Parsed<'s> {
        let line = self.line();
        self.take();
        let start = if self.at(":") { None } else { Some(self.expression()?) };
        let form = match start {
            Some(first) if self.at(",") => {
                let keys = [first].into_iter().chain(self.separated("]", Self::expression)?).collect();
                let key = self.node(line, Form::Tuple(keys))?;
                return self.node(line, Form::Item(subject, key));
            }
            Some(key) if !self.at(":") => Form::Item(subject, key),
            start => Form::Slice(subject, [start, self.bound()?, self.bound()?]),
        };
        self.expect("]")?;
        self.node(line, form)
    }

    fn bound(&mut self) -> Result<Option<Expr<'s>>> {
        if self.skip(":") && !self.at(":") && !self.at("]") { self.expression().map(Some) } else { Ok(None) }
    }

    fn call(&mut self, callee: Expr<'s>) -> Parsed<'s> {
        let line = self.line();
        let arguments = self.arguments()?;
        self.node(line, Form::Call(callee, arguments))
    }

    /// A list in brackets, if one comes next.
    fn arguments(&mut self) -> Result<Vec<Argument<'s>>> {
        if !self.at("(") {
            return Ok(Vec::new());
        }
        let arguments = self.separated(")", |parser| {
            let passing = match *parser.peek() {
                Kind::Operator("*") => Passing::Spread,
                Kind::Operator("**") => Passing::SpreadNamed,
                Kind::Name(_) if parser.ahead(1, "=") => Passing::Named(parser.name()?),
                _ => Passing::Positional,
            };
            if passing != Passing::Positional {
                parser.take();
            }
            Ok(Argument { passing, value: parser.expression()? })
        })?;
        let is_positional = |argument: &&Argument<'_>| argument.passing == Passing::Positional;
        match arguments.iter().skip_while(is_positional).find(is_positional) {
            Some(late) => Err(self.fault_on(late.value.line, error!("an argument without a name follows a named one"))),
            None => Ok(arguments),
        }
    }

    pub fn filters(&mut self, mut subject: Expr<'s>) -> Parsed<'s> {
        while self.skip("|") {
            subject = self.filter(subject)?;
        }
        Ok(subject)
    }

    pub fn filter(&mut self, subject: Expr<'s>) -> Parsed<'s> {
        let line = self.line();
        let form = Form::Filter(subject, self.dotted_name()?, self.arguments()?);
        self.node(line, form)
    }

    fn test(&mut self, subject: Expr<'s>) -> Parsed<'s> {
        let line = self.line();
        self.take();
        let negated = self.skip("not");
        let name = self.dotted_name()?;
        let arguments = match self.peek() {
            Kind::Name("else" | "or" | "and") => Vec::new(),
            Kind::Name("is") => return Err(self.fault(error!("tests cannot be chained with 'is'"))),
            Kind::Name(_) | Kind::Literal(_) | Kind::Operator("[" | "{") => {
                vec![Argument { passing: Passing::Positional, value: self.nested(Self::postfixed)? }]
            }
            _ => self.arguments()?,
        };
        let test = self.node(line, Form::Test(subject, name, arguments))?;
        if negated { self.node(line, Form::Not(test)) } else { Ok(test) }
    }

    fn dotted_name(&mut self) -> Result<String> {
        let mut name = self.name()?.to_owned();
        while self.skip(".") {
            name.extend([".", self.name()?]);
        }
        Ok(name)
    }

    pub fn node(&self, line: usize, form: Form<'s>) -> Parsed<'s> {
        let below = form.children().iter().map(|child| child.height).max().unwrap_or(0);
        let height = below + if let Form::Compare(_, links) = &form { links.len() } else { 1 };
        if height > MAX_CHAIN {
            return Err(self.fault_on(line, error!("an expression chains more than {MAX_CHAIN} operations")));
        }
        Ok(Expr { line, height, form: Box::new(form) })
    }
}
