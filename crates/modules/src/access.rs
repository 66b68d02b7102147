//! The two handles on a job: one that can only look at the host, and one that can change it.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use brine_config::Role;
use brine_data::{Args, Error, ErrorKind, FromValue, Map, Result, Value, error, path};
use brine_render::Table;
use brine_system::Permit;

use crate::{Caller, Effect, Job, Scope, registry};

/// All that a state's plan is given. Nothing reachable from it changes the host, except the user's own code in
/// templates and extensions.
#[derive(Clone)]
pub struct Reader(Arc<dyn Job>);

/// A [`Reader`] with the permit to change the host.
#[derive(Clone)]
pub struct Writer {
    reader: Reader,
    permit: Permit,
}

impl Reader {
    pub fn new(job: Arc<dyn Job>) -> Reader {
        Reader(job)
    }

    /// The value at a key path such as `app:port`.
    pub fn lookup(&self, table: Table, key: &str, delimiter: &str) -> Result<Option<Value>> {
        let first = if delimiter.is_empty() { key } else { key.split(delimiter).next().unwrap_or(key) };
        let root = match self.entry(table, first)? {
            Some(entry) => Map::from_iter([(first, entry)]),
            // A path names a key that is a number or a boolean by its spelling, which only the whole table shows.
            None if brine_data::args::parse_value(first).as_str().is_none() => self.table(table)?,
            None => return Ok(None),
        };
        Ok(path::get(&root.into(), key, delimiter).cloned())
    }

    /// A grain as a typed value. One that is not set counts as null.
    pub fn grain<T: FromValue>(&self, name: &str) -> Result<T> {
        self.typed_entry(Table::Grains, name).map_err(|error| error.within(format_args!("grain '{name}'")))
    }

    /// A configuration key as this scope sees it. One that is not set counts as null.
    pub fn option<T: FromValue>(&self, key: &str) -> Result<T> {
        self.typed_entry(Table::Options, key).map_err(|error| error.within(format_args!("option '{key}'")))
    }

    /// The environment for `salt://` paths: the one asked for, else the scope's, else `base`.
    pub fn environment(&self, asked: Option<String>) -> Result<String> {
        let chosen = if asked.is_some() { asked } else { self.option("saltenv")? };
        Ok(chosen.unwrap_or_else(|| "base".to_owned()))
    }

    pub fn is_on_master(&self) -> bool {
        self.config().origin().role == Role::Master
    }

    pub fn is_masterless(&self) -> Result<bool> {
        Ok(self.option::<Option<String>>("file_client")?.as_deref() == Some("local"))
    }

    pub fn has_function(&self, name: &str) -> bool {
        registry::function(name).is_some() || self.extensions().has_function(self, name)
    }

    /// As [`Job::set_retcode`], but a guard that called the function hears of it too.
    pub fn set_retcode(&self, retcode: i32) {
        if let Some(status) = &self.scope().status {
            status.store(retcode, Ordering::Relaxed);
        }
        self.0.set_retcode(retcode);
    }

    fn typed_entry<T: FromValue>(&self, table: Table, key: &str) -> Result<T> {
        T::from_value(self.entry(table, key)?.unwrap_or_default())
    }
}

impl Writer {
    /// For the executor, and for running the user's own code, which a dry run does not hold back.
    pub fn grant(reader: Reader) -> Writer {
        Writer { permit: Permit::grant(reader.host().clone()), reader }
    }

    pub fn permit(&self) -> &Permit {
        &self.permit
    }

    pub fn with_scope(&self, scope: Scope) -> Writer {
        Writer { reader: self.reader.with_scope(scope), permit: self.permit.clone() }
    }

    /// Calls an execution function on behalf of a template, a state or another function.
    pub fn call(&self, name: &str, args: Args) -> Result<Value> {
        match self.scope().caller {
            Caller::Code => self.dispatch(name, args),
            Caller::User => {
                self.with_scope(Scope { caller: Caller::Code, ..self.scope().clone() }).dispatch(name, args)
            }
        }
    }

    /// Calls an execution function in this very scope. The tree's own modules come before built-in ones.
    pub fn dispatch(&self, name: &str, args: Args) -> Result<Value> {
        let _level = CallLevel::enter(name)?;
        if self.extensions().has_function(self, name) {
            self.untracked(name);
            return self.extensions().call_function(self, name, args);
        }
        let Some(function) = registry::function(name) else {
            // As in Salt, each of Ansible's modules is a function too.
            let module = name.strip_prefix("ansible.").filter(|_| crate::platform::has_module("ansible"));
            let Some(module) = module else { return Err(self.missing(name)) };
            let positional = std::iter::once(module.into()).chain(args.positional).collect();
            return self.dispatch("ansible.call", Args { positional, named: args.named });
        };
        if function.effect != Effect::Tracked {
            self.untracked(name);
        }
        (function.run)(self, args).map_err(|error| match error.kind() {
            ErrorKind::Usage => error.within(name),
            _ => error,
        })
    }

    fn missing(&self, name: &str) -> Error {
        self.extensions().why_missing(self, name).unwrap_or_else(|| registry::no_such_function(name))
    }
}

/// One of the calls that are under way on this thread's stack. A file that renders or applies itself starts each
/// round with fresh template limits, so only this count ends it.
struct CallLevel;

thread_local! {
    static CALL_DEPTH: Cell<usize> = const { Cell::new(0) };
}

impl CallLevel {
    const DEEPEST: usize = 32;

    fn enter(name: &str) -> Result<CallLevel> {
        let depth = CALL_DEPTH.get();
        if depth >= Self::DEEPEST {
            let error = error!("{name}: functions call each other more than {} deep", Self::DEEPEST);
            return Err(error.with_hint("look for a file that renders or applies itself"));
        }
        CALL_DEPTH.set(depth + 1);
        Ok(CallLevel)
    }
}

impl Drop for CallLevel {
    fn drop(&mut self) {
        CALL_DEPTH.set(CALL_DEPTH.get() - 1);
    }
}

impl Deref for Reader {
    type Target = dyn Job;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}
