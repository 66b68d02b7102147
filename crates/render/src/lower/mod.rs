//! Lowering: from the tree of a file to programs for minijinja's virtual machine.
//!
//! minijinja supplies control flow, capturing and source positions. All in which it differs from Jinja2 and Python
//! (scopes, values, operators, macros, imports) is written as a call of one of the filters in `engine::instructions`.
//! So `{% set a = b + 1 %}` becomes `{% set _ = scope0|assign(constants[0], scope0.b|arithmetic(0, 1)) %}`, and no
//! name from the template is ever a name to minijinja.

mod expressions;
mod statements;

use std::fmt::{self, Write};
use std::sync::Arc;

use brine_data::Location;
use minijinja::Value;
use minijinja::value::{Object, ObjectRepr};

use crate::syntax::{Statement, Target};

/// The source of a file, kept for messages.
#[derive(Debug)]
pub struct File {
    pub path: String,
    pub text: String,
}

pub struct Program {
    pub main: Arc<Unit>,
    pub blocks: Vec<Block>,
    /// The minijinja source of every unit, by its name.
    pub code: Vec<(String, String)>,
}

/// What runs as one minijinja template: a file's top level, a macro, a block, a recursive loop or a loop's condition.
#[derive(Debug)]
pub struct Unit {
    pub name: String,
    pub file: Arc<File>,
    /// A list of what the code needs and cannot spell.
    pub constants: Value,
    /// The bytes of literal text outside loops.
    pub text_size: usize,
    /// From which offset in the code on each source line applies.
    lines: Vec<(usize, usize)>,
}

impl Unit {
    pub fn line_at(&self, offset: usize) -> usize {
        let after = self.lines.partition_point(|(start, _)| *start <= offset);
        self.lines.get(after.saturating_sub(1)).map_or(1, |(_, line)| *line)
    }

    pub fn locate(&self, offset: usize) -> Location {
        Location::quoting(&self.file.path, self.line_at(offset), &self.file.text)
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub name: String,
    pub required: bool,
    pub body: Arc<Unit>,
}

#[derive(Debug)]
pub struct LoopPlan {
    pub target: Target,
    /// Prints something for an item that is to be kept.
    pub condition: Option<Arc<Unit>>,
    /// The whole loop, if it is recursive.
    pub recursion: Option<Arc<Unit>>,
    pub reads_loop: bool,
}

#[derive(Debug)]
pub struct MacroPlan {
    pub name: String,
    /// Each with whether it has a default, which the body assigns.
    pub parameters: Vec<(Arc<str>, bool)>,
    pub reads_varargs: bool,
    pub reads_kwargs: bool,
    pub reads_caller: bool,
    pub autoescape: bool,
    pub body: Arc<Unit>,
}

macro_rules! opaque_objects {
    ($($name:ty),*) => {$(
        impl Object for $name {
            fn repr(self: &Arc<Self>) -> ObjectRepr {
                ObjectRepr::Plain
            }
        }
    )*};
}
opaque_objects!(Target, LoopPlan, MacroPlan);

/// `number` tells this file from the others of the render.
pub fn lower(file: File, number: usize, body: &[Statement<'_>], newline: &str) -> Program {
    let mut lowering = Lowering {
        file: Arc::new(file),
        number,
        newline,
        autoescape: false,
        unit: Draft::default(),
        code: Vec::new(),
        blocks: Vec::new(),
    };
    let main = lowering.unit(|lowering| lowering.body(body));
    Program { main, blocks: lowering.blocks, code: lowering.code }
}

struct Lowering<'o> {
    file: Arc<File>,
    number: usize,
    newline: &'o str,
    autoescape: bool,
    unit: Draft,
    code: Vec<(String, String)>,
    blocks: Vec<Block>,
}

/// A unit while it is being written.
#[derive(Default)]
struct Draft {
    code: String,
    constants: Vec<Value>,
    lines: Vec<(usize, usize)>,
    text_size: usize,
    /// The current scope is in the variable `scope{depth}`.
    depth: usize,
    /// The innermost loop is in the variable `loop{depth}`.
    loop_depth: usize,
    /// Whether an `extends` may have run, after which a file prints nothing of its own.
    may_have_extended: bool,
}

impl Lowering<'_> {
    fn unit(&mut self, write: impl FnOnce(&mut Self)) -> Arc<Unit> {
        let outer = std::mem::take(&mut self.unit);
        write(self);
        let Draft { mut code, constants, lines, text_size, .. } = std::mem::replace(&mut self.unit, outer);
        // minijinja drops one final newline.
        code.push('\n');
        let name = format!("{}.{}", self.number, self.code.len());
        self.code.push((name.clone(), code));
        Arc::new(Unit { name, file: self.file.clone(), constants: Value::from(constants), text_size, lines })
    }

    fn put(&mut self, code: impl fmt::Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.unit.code, "{code}");
    }

    /// Says that the code from here on stands for `line`.
    fn mark(&mut self, line: usize) {
        self.unit.lines.push((self.unit.code.len(), line));
    }

    fn scope(&self) -> String {
        format!("scope{}", self.unit.depth)
    }

    fn constant(&mut self, value: Value) -> String {
        self.unit.constants.push(value);
        format!("constants[{}]", self.unit.constants.len() - 1)
    }
}
