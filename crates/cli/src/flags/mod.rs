//! Groups of options that several commands share.

mod arguments;
mod installation;
mod output;
mod setup;
mod target;

use std::time::Duration;

pub use arguments::ArgumentFlags;
pub use installation::InstallationFlags;
pub use output::OutputFlags;
pub use setup::{LogLevelFlag, SetupFlags};
pub use target::TargetFlags;

use crate::invocation::Refused;

pub const NO_EXECUTORS: Refused = (&["--module-executors", "--executor-opts"], "jobs run as the minion's user");
pub const NO_RETURNERS: Refused =
    (&["--return", "--return_config", "--return_kwargs"], "returns are kept by the master and published as events");
pub const NO_PROFILER: Refused = (&["--enable-profiling", "--profiling-path"], "each state reports its own duration");
pub const NO_EXTERNAL_AUTH: Refused = (
    &["--auth", "--eauth", "--external-auth", "-T", "--make-token", "--username", "--password"],
    "run the command as the master's user",
);
pub const NO_OTHER_MATCHERS: Refused = (&["-R", "--range", "-H", "--hosts"], "use a list or a nodegroup");

/// Seconds, or a number with one of the units `s`, `m`, `h` and `d`.
pub fn span(text: &str) -> Result<Duration, String> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)];
    let with_unit = units.into_iter().find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)));
    let (number, scale) = with_unit.unwrap_or((text, 1.0));
    let span = number.parse::<f64>().ok().and_then(|number| Duration::try_from_secs_f64(number * scale).ok());
    span.ok_or_else(|| "expected seconds, or a span such as 30m or 2h".to_owned())
}
