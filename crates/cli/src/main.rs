//! The `brine` program: arguments in, output and an exit status out. The work is done by the other crates.

mod commands;
mod console;
mod exit;
mod flags;
mod follow;
mod invocation;
mod logging;
mod output;
mod progress;

use std::process::ExitCode;

use brine_system::heap::Heap;

use crate::exit::Exit;

/// Templates, includes and nested data all recurse. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;

#[global_allocator]
static HEAP: Heap = Heap;

fn main() -> ExitCode {
    let work = std::thread::Builder::new().name("brine".into()).stack_size(STACK_BYTES).spawn(run);
    let exit = match work {
        Ok(thread) => thread.join().unwrap_or(Exit::SOFTWARE),
        Err(_) => run(),
    };
    exit.into()
}

fn run() -> Exit {
    commands::dispatch(std::env::args_os().collect()).unwrap_or_else(|stop| stop.report())
}
