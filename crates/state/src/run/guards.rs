//! The user's own checks: `onlyif`, `unless` and `creates` before a state, and `check_cmd` after it.

use brine_data::args::OneOrMany;
use brine_data::{Args, Error, ErrorKind, FromValue, Map, Result, Value, error, path};

use super::{States, Step, slots};
use crate::{Outcome, Verdict};

/// The arguments of a state that also apply to its `onlyif` and `unless` commands.
const SHARED: [&str; 8] = ["cwd", "root", "runas", "env", "prepend_path", "timeout", "success_retcodes", "shell"];

pub(super) struct Guards<'a> {
    pub states: &'a dyn States,
    pub step: Step<'a>,
    pub warnings: &'a mut Vec<Error>,
}

impl<'a> Guards<'a> {
    pub fn reason_to_skip(&mut self) -> Result<Option<&'static str>> {
        if !self.all_hold("onlyif", true)? {
            return Ok(Some("Not run: the onlyif check failed"));
        }
        if !self.entries("unless").is_empty() && self.all_hold("unless", false)? {
            return Ok(Some("Not run: the unless check passed"));
        }
        let exists = |path: &Value| path.as_str().is_some_and(|path| self.states.path_exists(path));
        let mut created = self.entries("creates").to_vec();
        created
            .iter_mut()
            .try_for_each(|path| self.step.results.fill(path))
            .map_err(|error| error.within("creates"))?;
        Ok((!created.is_empty() && created.iter().all(exists)).then_some("Not run: what it creates is already there"))
    }

    /// `check_cmd` has the last word, for or against. It is not asked about a change that was only planned.
    pub fn check_afterwards(&self, outcome: Outcome) -> Result<Outcome> {
        let commands = self.entries("check_cmd");
        if commands.is_empty()
            || outcome.verdict == Verdict::WouldChange
            || self.states.declares(self.step.function, "check_cmd")
        {
            return Ok(outcome);
        }
        let mut ruling = (Verdict::Succeeded, "check_cmd passed".to_owned());
        for command in commands {
            let complaint = match self.succeeds(command, Map::new()) {
                Ok(true) => continue,
                Ok(false) => format!("check_cmd failed: {command}"),
                Err(error) => error.within("check_cmd").to_string(),
            };
            ruling = (Verdict::Failed, complaint);
            break;
        }
        let comment = format!("{}\n{}", outcome.comment, ruling.1).trim_start().to_owned();
        Ok(Outcome { verdict: ruling.0, comment, ..outcome })
    }

    /// `lets_run` is the answer that lets the state run.
    fn all_hold(&mut self, key: &str, lets_run: bool) -> Result<bool> {
        for entry in self.entries(key) {
            if !self.holds(key, entry, lets_run).map_err(|error| error.within(key))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn holds(&mut self, key: &str, entry: &Value, lets_run: bool) -> Result<bool> {
        match entry {
            Value::Map(call) => self.function_holds(call.clone()),
            Value::Str(_) => match self.succeeds(entry, self.command_options()?) {
                Err(_) if self.step.dry_run && self.states.foresees_setting(&self.command_options()?) => Ok(lets_run),
                // Its folder or its user may not exist yet. As in Salt, the state is then left alone.
                Err(error) if error.kind() == ErrorKind::Failed => {
                    self.warnings.push(error.within(format_args!("the {key} command could not be run")));
                    Ok(!lets_run)
                }
                answer => answer,
            },
            other => {
                let warning = error!("'{key}' is ignored, because it is {} and not a command", other.kind());
                self.warnings.push(warning.with_hint("put the command in quotes"));
                Ok(lets_run)
            }
        }
    }

    fn function_holds(&self, mut call: Map) -> Result<bool> {
        let function = call.remove("fun").ok_or_else(|| {
            error!("a mapping must name a function in 'fun'")
                .with_hint("quote a command that contains a colon")
                .of_kind(ErrorKind::Usage)
        })?;
        let key = Option::<String>::from_value(call.remove("get_return").unwrap_or_default())?;
        let OneOrMany(mut positional) = OneOrMany::<Value>::from_value(call.remove("args").unwrap_or_default())?;
        for value in positional.iter_mut().chain(call.values_mut()) {
            slots::fill(self.states, self.step, value)?;
        }
        // What a failed command prints is not a yes.
        let answer = self.states.ask(self.step, &function.to_string(), Args { positional, named: call })?;
        let Some(answer) = answer else { return Ok(false) };
        Ok(match key {
            Some(key) => path::get(&answer, &key, path::DELIMITER).is_some_and(Value::is_truthy),
            None => answer.is_truthy(),
        })
    }

    fn succeeds(&self, command: &Value, options: Map) -> Result<bool> {
        let mut command = command.clone();
        self.step.results.fill(&mut command)?;
        let args = Args { positional: vec![command], named: options };
        let args = args.with("python_shell", true).with("ignore_retcode", true);
        Ok(self.states.call(self.step, "cmd.retcode", args)? == Value::Int(0))
    }

    fn command_options(&self) -> Result<Map> {
        let excluded = self.entries("cmd_opts_exclude");
        let mut options = Map::new();
        for key in SHARED.into_iter().filter(|key| !excluded.iter().any(|name| name.as_str() == Some(key))) {
            if let Some(mut value) = self.step.low.get(key).filter(|value| !value.is_null()).cloned() {
                slots::fill(self.states, self.step, &mut value)?;
                options.insert(key, value);
            }
        }
        Ok(options)
    }

    fn entries(&self, key: &str) -> &'a [Value] {
        match self.step.low.get(key) {
            None | Some(Value::Null) => &[],
            Some(Value::List(items)) => items,
            Some(single) => std::slice::from_ref(single),
        }
    }
}
