//! Macros, and the bodies of `call` blocks.

use std::sync::Arc;

use brine_data::{Result, bail, error};

use super::scope::Scope;
use super::{Session, printed_as};
use crate::lower::MacroPlan;
use crate::value::{Arguments, Dict, Value, tuple};

pub struct Macro {
    plan: Arc<MacroPlan>,
    /// Where it was defined.
    scope: Arc<Scope>,
}

printed_as!(Macro, |this| "<Macro '{}'>", this.plan.name);

impl Macro {
    pub fn define(session: &Session, scope: Arc<Scope>, plan: Arc<MacroPlan>) -> Value {
        let mut enclosed = session.enclosed.lock();
        if enclosed.len() == enclosed.capacity() {
            enclosed.retain(|scope| scope.strong_count() > 0);
            let living = enclosed.len();
            enclosed.reserve(living);
        }
        enclosed.push(Arc::downgrade(&scope));
        Value::from_object(Macro { plan, scope })
    }

    pub fn member(&self, name: &str) -> Option<Value> {
        Some(match name {
            "name" => self.plan.name.as_str().into(),
            "arguments" => tuple(self.plan.parameters.iter().map(|(name, _)| name.clone())),
            "catch_varargs" => self.plan.reads_varargs.into(),
            "catch_kwargs" => self.plan.reads_kwargs.into(),
            "caller" => self.plan.reads_caller.into(),
            _ => return None,
        })
    }

    pub fn call(&self, session: &Session, arguments: Arguments) -> Result<Value> {
        let scope = self.scope.child();
        self.bind(session, &scope, arguments)
            .map_err(|error| error.within(format_args!("macro '{}'", self.plan.name)))?;
        let output = session.run_unit(&self.plan.body, &scope, None)?;
        Ok(if self.plan.autoescape { Value::from_safe_string(output) } else { output.into() })
    }

    fn bind(&self, session: &Session, scope: &Scope, mut arguments: Arguments) -> Result<()> {
        let plan = &*self.plan;
        let mut positional = std::mem::take(&mut arguments.positional).into_iter();
        for (name, has_default) in &plan.parameters {
            match positional.next().or_else(|| arguments.take_named(name)) {
                Some(value) => scope.set(name.clone(), value),
                None if *has_default => {}
                None => scope
                    .set(name.clone(), session.undefined(format!("the macro '{}' was not given '{name}'", plan.name))),
            }
        }
        if plan.reads_caller {
            let absent = || session.undefined("there is no 'caller', because the macro was not used in a call block");
            scope.set("caller", arguments.take_named("caller").unwrap_or_else(absent));
        }
        if plan.reads_kwargs {
            scope.set(
                "kwargs",
                Dict::named(arguments.named.iter().map(|(name, value)| (&**name, value.clone()))).into(),
            );
        } else if let Some((name, _)) = arguments.named.first() {
            let mut known = plan.parameters.iter().map(|(name, _)| &**name);
            return Err(match name.as_str() {
                "caller" => error!("it is used in a call block but never calls 'caller()'"),
                _ if known.clone().any(|known| known == name) => error!("the argument '{name}' is given twice"),
                _ => error!("unknown argument '{name}'").suggesting(name, &mut known),
            });
        }
        if plan.reads_varargs {
            scope.set("varargs", tuple(positional));
        } else if positional.len() > 0 {
            bail!("too many arguments: at most {} are taken", plan.parameters.len());
        }
        Ok(())
    }
}
