//! `brine call`: one function on this host.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Role;
use brine_data::{Args, Context, Map, Result, Value, map};
use brine_engine::{Call, Return};
use brine_minion::{Caller, Progress, Relay};

use crate::console;
use crate::exit::{self, Ending, Exit, Stop};
use crate::flags::{self, ArgumentFlags, LogLevelFlag, OutputFlags, SetupFlags};
use crate::invocation::{Invocation, Refused};
use crate::output::{Hints, Palette, progress_line};
use crate::progress::Ticker;

const UNKNOWN_FUNCTION: i32 = 254;

const REFUSED: &[Refused] = &[
    flags::NO_EXECUTORS,
    flags::NO_RETURNERS,
    flags::NO_PROFILER,
    (&["-m", "--module-dirs", "--states-dir"], "put the modules in _modules or _states in the state tree"),
    (&["--metadata", "--set-metadata"], "use --retcode-passthrough for the status"),
    (&["--no-return-event"], "use --local to keep a run from the master"),
    (&["--priv"], "run the command as that user"),
    (&["--proxyid", "-r", "--resources", "--tgt", "--tgt-type"], "a minion manages only its own host"),
];

/// Run a function on this host
#[derive(clap::Parser)]
pub(super) struct CallFlags {
    /// Such as state.apply
    #[arg(required_unless_present_any = ["grains", "doc"])]
    function: Option<String>,
    /// Values or NAME=VALUE pairs, each read as YAML
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// Use the state and pillar trees on this host, and no master
    #[arg(long)]
    local: bool,
    /// Use the files and pillar that this minion last had from its master, without reaching it
    #[arg(long, conflicts_with_all = ["local", "master"])]
    offline: bool,
    /// Use this master instead of the configured one
    #[arg(long, value_name = "HOST")]
    master: Option<String>,
    /// Use this minion id
    #[arg(long)]
    id: Option<String>,
    /// The state tree of a local run; may be repeated
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,
    /// The pillar tree of a local run; may be repeated
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
    /// Use this cache folder
    #[arg(long, value_name = "DIR")]
    cachedir: Option<PathBuf>,
    /// Show the grains
    #[arg(short, long, conflicts_with_all = ["function", "doc"])]
    grains: bool,
    /// Show the documentation of the function or module, or of all
    #[arg(short, long, alias = "documentation")]
    doc: bool,
    /// Exit with the function's own status, instead of 0 or 1
    #[arg(long)]
    retcode_passthrough: bool,
    /// Seconds to wait for the master
    #[arg(short, long, value_name = "SECONDS", value_parser = flags::span)]
    timeout: Option<Duration>,
    /// Grains are gathered only when read, so there is nothing to skip.
    #[arg(long, hide = true)]
    skip_grains: bool,
    /// Grains are never stale.
    #[arg(long, hide = true)]
    refresh_grains_cache: bool,
    #[command(flatten)]
    parsing: ArgumentFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    log: LogLevelFlag,
}

pub fn run(invocation: &Invocation) -> Ending {
    brine_system::heap::favour_speed();
    let flags: CallFlags = invocation.parse(REFUSED)?;
    let config = flags.setup.load(invocation, Role::Minion, flags.overrides()?)?.started_as("salt-call");
    config.check_restrictions()?;
    flags.setup.start_log(&config, flags.log.log_level.as_deref())?;
    config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    let (call, printer) = (flags.call()?, flags.output.printer(&config)?);

    let ticker = Ticker::on_terminal();
    let progress = ticker.as_ref().map(|ticker| progress(ticker, printer.style.palette));
    let returned = if flags.offline {
        brine_minion::call_offline(config, call, progress)?
    } else {
        let level = flags.log.log_level.clone().map_or_else(|| config.get("log_level"), Ok)?;
        let log = Relay { level, sink: Box::new(|line| console::note(line)) };
        brine_minion::call(config, call, Caller { progress, log })?
    };
    drop(ticker);

    returned.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let exit = flags.exit(&returned);
    if returned.success {
        let hints = Hints { outputter: returned.outputter.as_deref(), failed: returned.retcode != 0 };
        // The process is about to end, and freeing a large return piece by piece would only delay that.
        printer.show(&ManuallyDrop::new(Value::from(map! { "local" => returned.value })), hints)?;
    } else {
        exit::complain(&returned.value.to_string());
    }
    Ok(exit)
}

fn progress(ticker: &Ticker, palette: Palette) -> Progress {
    let show = ticker.feed();
    Arc::new(move |key, fields| progress_line(palette, key, fields).into_iter().for_each(&show))
}

impl CallFlags {
    fn overrides(&self) -> Result<Map> {
        let mut overrides = map! {
            "file_client" => self.local.then_some("local"),
            "master" => self.master.clone(),
            "id" => self.id.clone(),
            "auth_timeout" => self.timeout.map(|span| span.as_secs_f64()),
            "cachedir" => self.cachedir.as_ref().map(absolute).transpose()?,
            "file_roots" => roots(&self.file_root)?,
            "pillar_roots" => roots(&self.pillar_root)?,
        };
        overrides.retain(|_, value| !value.is_null());
        Ok(overrides)
    }

    fn call(&self) -> Result<Call, Stop> {
        let (function, args) = match &self.function {
            topic if self.doc => ("sys.doc", Args::positional(topic.iter().chain(&self.arguments))),
            Some(function) => (function.as_str(), self.parsing.parse(&self.parsing.complete(self.arguments.clone())?)),
            None => ("grains.items", Args::default()),
        };
        Ok(Call { function: function.to_owned(), args })
    }

    fn exit(&self, returned: &Return) -> Exit {
        match returned.retcode {
            0 => Exit::from_success(returned.success),
            UNKNOWN_FUNCTION if !returned.success => Exit::NO_SUCH_FUNCTION,
            retcode if self.retcode_passthrough => Exit::from_retcode(retcode),
            _ => Exit::FAILURE,
        }
    }
}

fn roots(folders: &[PathBuf]) -> Result<Option<Map>> {
    let folders = folders.iter().map(absolute).collect::<Result<Vec<_>>>()?;
    Ok((!folders.is_empty()).then(|| map! { "base" => folders }))
}

fn absolute(path: &PathBuf) -> Result<PathBuf> {
    std::path::absolute(path).context(|| format!("cannot use the path '{}'", path.display()))
}
