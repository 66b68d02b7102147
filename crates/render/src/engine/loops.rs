//! The state of a `for` loop, which is also the variable `loop`.

use std::collections::VecDeque;
use std::sync::Arc;

use brine_data::{Result, bail, error};
use parking_lot::Mutex;

use super::scope::Scope;
use super::{Session, access, printed_as};
use crate::limits::check_items;
use crate::lower::LoopPlan;
use crate::value::{Arguments, Cursor, Value, compare, release, tuple};

pub struct Loop {
    plan: Arc<LoopPlan>,
    /// Where the loop stands.
    scope: Arc<Scope>,
    /// How many calls of a recursive loop surround this one.
    depth: usize,
    progress: Mutex<Progress>,
}

struct Progress {
    cursor: Cursor,
    /// Items that have passed the condition, and were fetched early to answer a question about the rest.
    ahead: VecDeque<Value>,
    /// How many rounds have started.
    index: usize,
    length: Option<usize>,
    previous: Option<Value>,
    current: Option<Value>,
    last_changed: Option<Value>,
    /// The current round met `break` or `continue`.
    has_left: bool,
    is_stopped: bool,
    /// Some round ran to its end. As in Jinja, `else` runs unless one did.
    has_completed: bool,
}

printed_as!(Loop, |_| "loop");

impl Loop {
    pub fn start(scope: Arc<Scope>, plan: Arc<LoopPlan>, items: &Value, depth: usize) -> Result<Arc<Loop>> {
        let progress = Progress {
            cursor: Cursor::over(&access::settled(items)?)?,
            ahead: VecDeque::new(),
            index: 0,
            length: None,
            previous: None,
            current: None,
            last_changed: None,
            has_left: false,
            is_stopped: false,
            has_completed: false,
        };
        Ok(Arc::new(Loop { plan, scope, depth, progress: Mutex::new(progress) }))
    }

    /// Runs a recursive loop from start to end, and returns what it prints.
    pub fn run(self: Arc<Self>, session: &Session) -> Result<Value> {
        let Some(unit) = &self.plan.recursion else {
            return Err(error!("this loop cannot be called").with_hint("add 'recursive' to its 'for' tag"));
        };
        session.run_unit(unit, &self.scope, Some(Value::from_dyn_object(self.clone()))).map(Value::from)
    }

    /// `loop(items)`
    pub fn recurse(&self, session: &Session, arguments: Arguments) -> Result<Value> {
        Loop::start(self.scope.clone(), self.plan.clone(), &arguments.one("iterable")?, self.depth + 1)?.run(session)
    }

    /// The scope of the next round, if there is one.
    pub fn next(self: &Arc<Self>, session: &Session) -> Result<Option<Arc<Scope>>> {
        if self.progress.lock().is_stopped || !self.look_ahead(session, 1)? {
            return Ok(None);
        }
        let mut progress = self.progress.lock();
        let Some(item) = progress.ahead.pop_front() else { return Ok(None) };
        progress.previous = progress.current.replace(item.clone());
        progress.index += 1;
        progress.has_left = false;
        drop(progress);
        let scope = self.scope_for(session, item)?;
        if self.plan.reads_loop {
            scope.set("loop", Value::from_dyn_object(self.clone()));
        }
        Ok(Some(scope))
    }

    fn scope_for(&self, session: &Session, item: Value) -> Result<Arc<Scope>> {
        let scope = self.scope.child();
        scope.assign(session, &self.plan.target, item)?;
        Ok(scope)
    }

    /// Fetches items until `count` are waiting, and says whether there were so many.
    fn look_ahead(&self, session: &Session, count: usize) -> Result<bool> {
        loop {
            let mut progress = self.progress.lock();
            if progress.ahead.len() >= count {
                return Ok(true);
            }
            check_items(progress.ahead.len())?;
            let Some(item) = progress.cursor.advance()? else { return Ok(false) };
            drop(progress);
            session.budget.step(2)?;
            let is_kept = match &self.plan.condition {
                Some(condition) => {
                    !session.run_unit(condition, &self.scope_for(session, item.clone())?, None)?.is_empty()
                }
                None => true,
            };
            if is_kept {
                self.progress.lock().ahead.push_back(item);
            }
        }
    }

    fn length(&self, session: &Session) -> Result<usize> {
        if self.plan.condition.is_some() && self.progress.lock().length.is_none() {
            self.look_ahead(session, usize::MAX)?;
        }
        let mut progress = self.progress.lock();
        let length = progress.index + progress.ahead.len() + progress.cursor.remaining();
        Ok(*progress.length.get_or_insert(length))
    }

    pub fn member(&self, session: &Session, name: &str) -> Result<Option<Value>> {
        let index = self.progress.lock().index;
        Ok(Some(match name {
            "index" => index.into(),
            "index0" => index.saturating_sub(1).into(),
            "first" => (index == 1).into(),
            "last" => (!self.look_ahead(session, 1)?).into(),
            "length" => self.length(session)?.into(),
            "revindex" => (self.length(session)? as i64 - index as i64 + 1).into(),
            "revindex0" => (self.length(session)? as i64 - index as i64).into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" => {
                self.progress.lock().previous.clone().unwrap_or_else(|| session.undefined("there is no previous item"))
            }
            "nextitem" => {
                self.look_ahead(session, 1)?;
                self.progress
                    .lock()
                    .ahead
                    .front()
                    .cloned()
                    .unwrap_or_else(|| session.undefined("there is no next item"))
            }
            _ => return Ok(None),
        }))
    }

    pub fn cycle(&self, arguments: Arguments) -> Result<Value> {
        let mut choices = arguments.only_positional()?;
        if choices.is_empty() {
            bail!("there is nothing to cycle through");
        }
        Ok(choices.swap_remove(self.progress.lock().index.saturating_sub(1) % choices.len()))
    }

    pub fn changed(&self, arguments: Arguments) -> Result<Value> {
        let now = tuple(arguments.only_positional()?);
        let before = self.progress.lock().last_changed.replace(now.clone());
        Ok((!before.map_or(Ok(false), |before| compare::equal(&before, &now))?).into())
    }

    pub fn leave(&self, is_last: bool) {
        let mut progress = self.progress.lock();
        (progress.has_left, progress.is_stopped) = (true, is_last);
    }

    pub fn has_left(&self) -> bool {
        self.progress.lock().has_left
    }

    pub fn complete(&self) {
        self.progress.lock().has_completed = true;
    }

    pub fn has_completed(&self) -> bool {
        self.progress.lock().has_completed
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        let progress = self.progress.get_mut();
        release((progress.previous.take(), progress.current.take(), std::mem::take(&mut progress.ahead)));
    }
}
