//! The arguments that the `state` functions share.

use brine_data::args::{NoEffect, OneOrMany, Unsupported, signature};
use brine_data::merge::{self, Lists};
use brine_data::{Arguments, ErrorKind, FromValue, Map, Result, Value, bail, error, json, text};
use brine_render::Table;

use super::lock::Queue;
use crate::{Caller, Purpose, Reader, RenderRequest, Scope};

/// Which tree and which pillar.
#[derive(Arguments)]
pub(super) struct View {
    /// The environment of the state files.
    saltenv: Option<String>,
    /// The environment of the pillar.
    pillarenv: Option<String>,
    /// Values to merge over the pillar.
    pillar: Option<Value>,
    /// `gpg`, if `pillar` or its values are encrypted.
    pillar_enc: Option<String>,
    /// Goes on although the pillar is broken. Whatever reads it still fails.
    pub force: Option<bool>,
    _localconfig: Unsupported,
}

/// How a run goes, beside `test` and `queue`, whose positions differ from function to function.
#[derive(Arguments)]
pub(super) struct Manner {
    #[arg(flatten)]
    pub view: View,
    /// Runs even while another state run is at work.
    #[arg(default)]
    pub concurrent: bool,
    /// Compiles and orders the states, but reports each as a success instead of calling it.
    #[arg(default)]
    pub mock: bool,
    /// Leaves out the results that are successes without changes.
    #[arg(default)]
    pub terse: bool,
    /// Renders are reused whenever that is safe, and never otherwise.
    _cache: NoEffect,
    _cache_name: NoEffect,
    _orchestration_jid: NoEffect,
}

/// Everything about a run but its states.
pub(super) struct Order {
    pub test: Option<Value>,
    pub queue: Option<Queue>,
    pub state_events: Option<bool>,
    pub manner: Manner,
}

/// A list, or text with commas between its items.
#[derive(Clone, Default)]
pub(super) struct Items(pub Vec<Value>);

impl FromValue for Items {
    fn from_value(value: Value) -> Result<Items> {
        Ok(Items(match value {
            Value::Str(text) => {
                text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Value::from).collect()
            }
            other => OneOrMany::from_value(other)?.0,
        }))
    }
}

impl Items {
    pub fn names(self) -> Result<Vec<String>> {
        self.0.into_iter().map(String::from_value).collect()
    }
}

impl View {
    /// The job as templates and states are to see it.
    pub fn scope(&self, job: &Reader, test: Option<&Value>) -> Result<Reader> {
        let mut scope = Scope { caller: Caller::Code, state: None, ..job.scope().clone() };
        if let Some(saltenv) = &self.saltenv {
            let configured: Option<String> = job.config().get("saltenv")?;
            if job.config().get("lock_saltenv")? && configured.as_ref() != Some(saltenv) {
                bail!("cannot use the environment '{saltenv}': lock_saltenv is set on this minion");
            }
            scope.options.insert("saltenv", saltenv);
        }
        scope.options.extend(self.pillarenv.as_ref().map(|pillarenv| ("pillarenv", pillarenv)));
        let dry_run = match test {
            // As in Salt, nothing but a plain `False` turns a dry run off.
            Some(given) => *given != Value::Bool(false),
            None => job.option("test")? || is_held_to_dry_runs(&job.with_scope(scope.clone())),
        };
        scope.options.insert("test", dry_run);
        merge::update(&mut scope.pillar_override, &self.overlay(job)?, Lists::Replace);
        Ok(job.with_scope(scope))
    }

    fn overlay(&self, job: &Reader) -> Result<Map> {
        let Some(overlay) = &self.pillar else { return Ok(Map::new()) };
        Map::from_value(decrypted(job, overlay, self.pillar_enc.as_deref())?).map_err(|error| {
            error.within("argument 'pillar'").with_hint(r#"write pillar='{"key": "value"}'"#).of_kind(ErrorKind::Usage)
        })
    }
}

/// The `pillar` argument of a call, as its `pillar_enc` has it read.
pub(crate) fn decrypted(job: &Reader, pillar: &Value, encryption: Option<&str>) -> Result<Value> {
    match encryption {
        None => Ok(pillar.clone()),
        Some("gpg") => decrypt(job, pillar),
        Some(other) => bail!("pillar_enc must be gpg, not '{other}'"),
    }
}

/// `test: True` counts in grains and pillar too.
fn is_held_to_dry_runs(job: &Reader) -> bool {
    let setting = [Table::Grains, Table::Pillar].into_iter().find_map(|table| job.entry(table, "test").ok().flatten());
    setting == Some(Value::Bool(true))
}

/// On a command line, the line breaks of a PGP message are written as `\n`.
fn decrypt(job: &Reader, encrypted: &Value) -> Result<Value> {
    let (source, pipe) = match encrypted {
        Value::Str(whole) => (whole.replace(r"\n", "\n"), "gpg|yaml"),
        values => (json::write(values, json::Style::default()).replace(r"\\n", r"\n"), "json|gpg"),
    };
    let (source, variables, purpose) = (source.as_bytes(), &Map::new(), Purpose::Pipe(pipe));
    Ok(job.render(RenderRequest { environment: "base", path: "<pillar argument>", source, variables, purpose })?.value)
}

impl Order {
    /// Salt passes over arguments that it does not know. A misspelt one is refused here, since `tset=True` or
    /// `pilar=...` would change the host in a way that nobody asked for.
    pub fn noting(mut self, job: &Reader, unknown: Map) -> Result<Order> {
        let positional = ["test", "queue", "exclude", "mods", "whitelist", "sync_mods", "state_events"];
        let known = || signature::<Manner>().into_iter().map(|param| param.name).chain(positional);
        for (name, value) in unknown {
            let name = name.to_string();
            let complaint = error!("unknown argument '{name}'").of_kind(ErrorKind::Usage);
            if name.eq_ignore_ascii_case("test") {
                self.test = self.test.or(Some(value));
            } else if matches!(name.as_str(), "dry_run" | "dryrun" | "dry" | "noop" | "check") {
                return Err(complaint.with_hint("a dry run is 'test=True'"));
            } else if text::nearest(&name, known()).is_some_and(|nearest| nearest != name) {
                return Err(complaint.suggesting(&name, known()));
            } else {
                job.warn(complaint);
            }
        }
        Ok(self)
    }
}
