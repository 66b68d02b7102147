//! What a template may use up. All of it is far above what real trees need, and none of it depends on the clock.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use brine_data::{Result, bail, error};

/// Tags within tags, and brackets within brackets.
pub const MAX_NESTING: usize = 40;
/// Operations applied one to the result of another in a single expression.
pub const MAX_CHAIN: usize = 400;
/// Macros, imports and includes that are under way at once.
const MAX_CALL_DEPTH: usize = 250;
/// Bytes in one string.
pub const MAX_TEXT: usize = brine_data::text::MAX_SIZE;
/// Items in one list or mapping, and values in all of a nested one that is compared or handed on.
pub const MAX_ITEMS: usize = 2_000_000;
/// As in Jinja's sandbox.
pub const MAX_RANGE: usize = 100_000;
/// Bytes printed in one render. Text from a macro counts again when its caller prints it.
const MAX_OUTPUT: usize = 4 * MAX_TEXT;
const MAX_STEPS: usize = 20_000_000;
/// Building a value costs a step for each so many bytes, so that the steps bound memory too.
const BYTES_BUILT_PER_STEP: usize = 64;
const BYTES_READ_PER_STEP: usize = 1024;

/// What one render has used so far.
#[derive(Debug, Default)]
pub struct Budget {
    steps: AtomicUsize,
    output: AtomicUsize,
    depth: AtomicUsize,
}

impl Budget {
    pub fn step(&self, steps: usize) -> Result<()> {
        if self.steps.fetch_add(steps, Relaxed) > MAX_STEPS {
            let error = error!("the template was stopped after {MAX_STEPS} steps");
            return Err(error.with_hint("look for a loop that never ends, or for loops nested over large lists"));
        }
        Ok(())
    }

    pub fn build(&self, bytes: usize) -> Result<()> {
        self.step(1 + bytes / BYTES_BUILT_PER_STEP)
    }

    pub fn read(&self, bytes: usize) -> Result<()> {
        self.step(bytes / BYTES_READ_PER_STEP)
    }

    pub fn print(&self, bytes: usize) -> Result<()> {
        if self.output.fetch_add(bytes, Relaxed) + bytes > MAX_OUTPUT {
            bail!("the template was stopped after printing {} MiB", MAX_OUTPUT >> 20);
        }
        Ok(())
    }

    pub fn is_deepest(&self) -> bool {
        self.depth.load(Relaxed) >= MAX_CALL_DEPTH
    }

    /// Runs `call` one level deeper.
    pub fn descend<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = match self.depth.fetch_add(1, Relaxed) < MAX_CALL_DEPTH {
            true => with_stack(call),
            false => Err(error!("macros, imports and includes are nested more than {MAX_CALL_DEPTH} deep")
                .with_hint("look for a macro that calls itself without end")),
        };
        self.depth.fetch_sub(1, Relaxed);
        result
    }
}

/// Runs `work` with the stack that the deepest tree or value allowed needs, whichever thread this is.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    const NEEDED: usize = if cfg!(debug_assertions) { 6 << 20 } else { 1 << 20 };
    stacker::maybe_grow(NEEDED, 4 * NEEDED, work)
}

pub fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT {
        bail!("the text would be larger than the limit of {} MiB", MAX_TEXT >> 20);
    }
    Ok(())
}

pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        bail!("the value would hold more than the limit of {MAX_ITEMS} items");
    }
    Ok(())
}

/// Bounds a walk over a nested value, which may hold itself, or the same list very many times.
#[derive(Default)]
pub struct Walk {
    depth: usize,
    visited: usize,
}

impl Walk {
    /// Runs `visit` on a container with `count` members.
    pub fn enter<T>(&mut self, count: usize, visit: impl FnOnce(&mut Walk) -> Result<T>) -> Result<T> {
        if self.depth >= brine_data::MAX_DEPTH {
            bail!("a list or mapping holds itself, or is nested more than {} deep", brine_data::MAX_DEPTH);
        }
        self.visited += count;
        check_items(self.visited)?;
        self.depth += 1;
        let result = visit(self);
        self.depth -= 1;
        result
    }
}
