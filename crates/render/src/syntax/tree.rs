//! The tree that the parser builds.

use num_bigint::BigInt;

pub type Body<'s> = Vec<Statement<'s>>;

#[derive(Debug)]
pub struct Statement<'s> {
    pub line: usize,
    pub kind: Tag<'s>,
}

#[derive(Debug)]
pub enum Tag<'s> {
    Text(&'s str),
    Print(Expr<'s>),
    Do(Expr<'s>),
    If {
        branches: Vec<(Expr<'s>, Body<'s>)>,
        otherwise: Body<'s>,
    },
    For(Box<For<'s>>),
    Break,
    Continue,
    Set {
        target: Target,
        value: Expr<'s>,
    },
    /// A `set` or `load_*` block, or a `filter` block if it has no target. `value` reads [`Form::Captured`].
    Capture {
        target: Option<Target>,
        value: Expr<'s>,
        body: Body<'s>,
    },
    With {
        bindings: Vec<(Target, Expr<'s>)>,
        body: Body<'s>,
    },
    Macro(Macro<'s>),
    /// `call` is a [`Form::Call`].
    CallBlock {
        call: Expr<'s>,
        caller: Macro<'s>,
    },
    Import {
        path: Expr<'s>,
        with_context: bool,
        binding: Binding<'s>,
    },
    Include {
        path: Expr<'s>,
        with_context: bool,
        ignore_missing: bool,
    },
    Extends(Expr<'s>),
    Block {
        name: &'s str,
        scoped: bool,
        required: bool,
        body: Body<'s>,
    },
    Autoescape {
        enabled: bool,
        body: Body<'s>,
    },
    Profile {
        label: Expr<'s>,
        body: Body<'s>,
    },
}

#[derive(Debug)]
pub struct For<'s> {
    pub target: Target,
    pub items: Expr<'s>,
    pub condition: Option<Expr<'s>>,
    pub recursive: bool,
    pub body: Body<'s>,
    pub otherwise: Body<'s>,
}

#[derive(Debug)]
pub struct Macro<'s> {
    pub name: &'s str,
    /// Each with its default.
    pub parameters: Vec<(&'s str, Option<Expr<'s>>)>,
    pub body: Body<'s>,
}

/// What an import defines.
#[derive(Debug)]
pub enum Binding<'s> {
    Module(&'s str),
    /// Each exported name, and what it is called here.
    Names(Vec<(&'s str, &'s str)>),
    /// `import_yaml` and its kin: the file's text, passed through `filter`.
    Loaded {
        name: &'s str,
        filter: &'static str,
    },
}

#[derive(Clone, Debug)]
pub enum Target {
    Name(std::sync::Arc<str>),
    Attribute { namespace: String, name: String },
    Tuple(Vec<Target>),
}

#[derive(Debug)]
pub struct Expr<'s> {
    pub line: usize,
    /// The longest path from here to a leaf, which bounds the recursion of all that walks the tree.
    pub height: usize,
    pub form: Box<Form<'s>>,
}

#[derive(Debug)]
pub enum Form<'s> {
    Literal(Literal),
    Name(&'s str),
    /// The text of the block that this expression filters.
    Captured,
    List(Vec<Expr<'s>>),
    Tuple(Vec<Expr<'s>>),
    Dict(Vec<(Expr<'s>, Expr<'s>)>),
    Attribute(Expr<'s>, &'s str),
    Item(Expr<'s>, Expr<'s>),
    /// With start, stop and step.
    Slice(Expr<'s>, [Option<Expr<'s>>; 3]),
    Call(Expr<'s>, Vec<Argument<'s>>),
    Filter(Expr<'s>, String, Vec<Argument<'s>>),
    Test(Expr<'s>, String, Vec<Argument<'s>>),
    Not(Expr<'s>),
    Negative(Expr<'s>),
    Positive(Expr<'s>),
    Arithmetic(Operator, Expr<'s>, Expr<'s>),
    Concat(Vec<Expr<'s>>),
    Compare(Expr<'s>, Vec<(Comparison, Expr<'s>)>),
    And(Expr<'s>, Expr<'s>),
    Or(Expr<'s>, Expr<'s>),
    Conditional {
        condition: Expr<'s>,
        then: Expr<'s>,
        otherwise: Option<Expr<'s>>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    None,
    Bool(bool),
    Int(BigInt),
    Float(f64),
    Str(String),
}

#[derive(Debug)]
pub struct Argument<'s> {
    pub passing: Passing<'s>,
    pub value: Expr<'s>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing<'s> {
    Positional,
    Named(&'s str),
    /// `*items`
    Spread,
    /// `**mapping`
    SpreadNamed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

impl Operator {
    pub const ALL: [Operator; 7] = {
        use Operator::*;
        [Add, Subtract, Multiply, Divide, FloorDivide, Remainder, Power]
    };

    pub fn symbol(self) -> &'static str {
        match self {
            Operator::Add => "+",
            Operator::Subtract => "-",
            Operator::Multiply => "*",
            Operator::Divide => "/",
            Operator::FloorDivide => "//",
            Operator::Remainder => "%",
            Operator::Power => "**",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

impl Comparison {
    pub const ALL: [Comparison; 8] = {
        use Comparison::*;
        [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, In, NotIn]
    };

    pub fn symbol(self) -> &'static str {
        match self {
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
            Comparison::In => "in",
            Comparison::NotIn => "not in",
        }
    }
}

impl Expr<'_> {
    pub fn as_text(&self) -> Option<&str> {
        if let Form::Literal(Literal::Str(text)) = &*self.form { Some(text) } else { None }
    }

    pub fn is_name(&self, name: &str) -> bool {
        matches!(&*self.form, Form::Name(own) if *own == name)
    }
}
