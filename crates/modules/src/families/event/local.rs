//! The minion's own bus.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use brine_data::regex::{Flags, Regex};
use brine_data::{FromValue, Map, Result, Value, bail, error, glob, json};

use crate::fleet::automation::Request;
use crate::{Module, Reader, Writer, function};

pub(super) const STATE_MODULE: Module = Module { name: "state", functions: &[EVENT], states: &[] };

/// Puts an event on the minion's own bus. It gives `False` if the daemon is not running.
#[function]
pub(super) fn fire(job: &Writer, data: Map, tag: String) -> Result<bool> {
    let Some(automation) = job.fleet().automation() else { return Ok(false) };
    let (mut data, mut tag) = (Value::from(data), Value::from(tag));
    job.redact(&mut data);
    job.redact(&mut tag);
    Ok(automation.ask_daemon(Request::Fire { tag: tag.to_string(), data: Map::from_value(data)? })?.is_some())
}

/// Prints the events on the minion's own bus as they come: the tag, a tab, and the data as JSON.
#[function]
fn event(
    job: &Reader,
    /// A glob or a regular expression for the tags.
    #[arg(default = "*")]
    tagmatch: String,
    /// Ends after this many. With -1 it never does.
    #[arg(default = -1)]
    count: i64,
    /// Only waits, and prints nothing.
    #[arg(default)]
    quiet: bool,
    sock_dir: Option<PathBuf>,
    #[arg(default)] pretty: bool,
    /// With `master`, it listens to the master whose sockets are in `sock_dir`.
    #[arg(default = "minion")]
    node: String,
) -> Result<()> {
    if node != "minion" && node != "master" {
        bail!("'node' must be minion or master");
    }
    let regex = Regex::new(&format!(r"(?:{tagmatch})\Z"), Flags::default()).ok();
    let style = json::Style { indent: pretty.then_some(4), sort_keys: pretty, ascii_only: true };
    let mut remaining = u64::try_from(count).unwrap_or(u64::MAX);
    let mut hear = |tag: &str, data: Value| {
        let fits = |regex: &Regex| matches!(regex.match_start(tag), Ok(Some(_)));
        if !glob::matches(&tagmatch, tag) && !regex.as_ref().is_some_and(fits) {
            return ControlFlow::Continue(());
        }
        let line = || format!("{}\t{}\n", tag.replace(char::is_control, "?"), json::write(&data, style));
        let reader_is_gone = !quiet && std::io::stdout().write_all(line().as_bytes()).is_err();
        remaining = remaining.saturating_sub(1);
        if remaining == 0 || reader_is_gone { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let automation = job.fleet().automation().ok_or_else(|| error!("on the master, use the runner state.event"))?;
    automation.listen(sock_dir.as_deref().unwrap_or(job.config().sock_dir()), node == "master", &mut hear)
}
