//! `brine run`: a function on the master.

mod events;
mod orchestration;

use std::time::Duration;

use brine_client::{Client, Jid, Return};
use brine_config::{Config, Role};
use brine_data::args::{Strictness, bind};
use brine_data::{Args, Arguments, Map, Result};

use super::exec::{Manner, report};
use crate::console;
use crate::exit::{Ending, Exit, Stop};
use crate::flags::{self, ArgumentFlags, LogLevelFlag, OutputFlags, SetupFlags};
use crate::follow::{self, Follower};
use crate::invocation::{Invocation, Refused};
use crate::output::{Hints, Printer};

const REFUSED: &[Refused] = &[
    flags::NO_EXTERNAL_AUTH,
    flags::NO_PROFILER,
    (&["-a"], flags::NO_EXTERNAL_AUTH.1),
    (&["--jid"], "the master chooses job ids"),
];

/// Run a function on the master
#[derive(clap::Parser)]
pub(super) struct Run {
    /// Such as manage.up, jobs.list_jobs or state.event
    #[arg(required_unless_present = "doc")]
    function: Option<String>,
    /// Values or NAME=VALUE pairs, each read as YAML
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// How long to wait for a minion that is out of contact
    #[arg(short, long, value_name = "SECONDS", value_parser = flags::span)]
    timeout: Option<Duration>,
    /// Show the documentation of the runner, or of all
    #[arg(short, long, alias = "documentation")]
    doc: bool,
    /// Print the runner's job id and don't wait; jobs.lookup_jid gives its return
    #[arg(long = "async", conflicts_with = "doc")]
    detached: bool,
    /// Don't show the result
    #[arg(long)]
    quiet: bool,
    /// Grains are gathered only when read, so there is nothing to skip.
    #[arg(long, hide = true)]
    skip_grains: bool,
    #[command(flatten)]
    parsing: ArgumentFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    log: LogLevelFlag,
}

#[derive(Arguments)]
struct Attaching {
    jid: String,
}

pub fn run(invocation: &Invocation) -> Ending {
    let flags: Run = invocation.parse(REFUSED)?;
    let config = flags.setup.load(invocation, Role::Master, Map::new())?;
    flags.setup.start_log(&config, flags.log.log_level.as_deref())?;
    let (printer, client) = (flags.output.printer(&config)?, Client::new(config.sock_dir()));
    let mut args = flags.parsing.parse(&flags.parsing.complete(flags.arguments.clone())?);
    if let (Some(timeout), Some(function)) = (flags.timeout, flags.function.as_deref())
        && WAITING.contains(&function)
    {
        args.named.entry("timeout").or_insert(timeout.as_secs_f64().into());
    }
    follow::block_on(async {
        match flags.function.as_deref().filter(|_| !flags.doc) {
            None => flags.show(&client.run("doc.runner", Args::positional(&flags.function)).await?, &printer),
            Some(name @ ("state.event" | "jobs.attach")) if flags.detached => {
                Err(Stop::usage(format!("{name} gives a stream, so it cannot run with --async")))
            }
            Some(name) if flags.detached => {
                let jid = client.start(name, args).await?.jid();
                console::print(format_args!("Started the runner with job ID: {jid}"))?;
                Ok(Exit::SUCCESS)
            }
            Some(name) if orchestration::RUNNERS.contains(&name) => {
                let (palette, command) = (printer.style.palette, invocation.sibling("run"));
                flags.show(&orchestration::follow(&client, name, args, palette, &command).await?, &printer)
            }
            Some(name @ "state.event") => events::listen(client, bound(name, args)?).await,
            Some(name @ "jobs.attach") => {
                let Attaching { jid } = bound(name, args)?;
                let jid = jid.parse::<Jid>().map_err(|error| Stop::Usage(error.within(format_args!("'{jid}'"))))?;
                flags.attach(invocation, &config, jid, &printer).await
            }
            Some(name) => flags.show(&client.run(name, args).await?, &printer),
        }
    })
}

impl Run {
    fn show(&self, returned: &Return, printer: &Printer) -> Ending {
        returned.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let failed = !returned.success || returned.retcode != 0;
        if !returned.success {
            console::note(&returned.value);
        } else if !self.quiet {
            printer.show(&returned.value, Hints { outputter: returned.outputter.as_deref(), failed })?;
        }
        Ok(Exit::from_success(!failed))
    }

    async fn attach(&self, invocation: &Invocation, config: &Config, jid: Jid, printer: &Printer) -> Ending {
        follow::detach_on_interrupt(invocation.sibling("run"))?.get_or_init(|| jid);
        let client = Client::new(config.sock_dir());
        let run = client.attach(jid, self.timeout).await?;
        report(Follower::new(&client, run, self.timeout), printer, Manner::usual(config, printer)?).await
    }
}

/// The runners that wait for minions, and so have a use for `--timeout`.
const WAITING: [&str; 7] =
    ["salt.execute", "state.orchestrate", "state.orch", "state.sls", "manage.status", "manage.up", "manage.down"];

fn bound<T: brine_data::args::Arguments>(function: &str, args: Args) -> Result<T, Stop> {
    bind(args, Strictness::Refuse, &drop).map_err(|error| Stop::Usage(error.within(function)))
}
