//! Dropping nested values without recursing as deep as they nest, which a template decides.

use std::any::Any;
use std::cell::{Cell, RefCell};

const DEEPEST: usize = 32;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static POSTPONED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Drops the members of a container. Those that lie deep are set aside until the outermost one is done.
pub fn release(members: impl Any) {
    let depth = DEPTH.get();
    if depth >= DEEPEST {
        return POSTPONED.with_borrow_mut(|postponed| postponed.push(Box::new(members)));
    }
    DEPTH.set(depth + 1);
    drop(members);
    while depth == 0
        && let Some(next) = POSTPONED.with_borrow_mut(Vec::pop)
    {
        drop(next);
    }
    DEPTH.set(depth);
}
