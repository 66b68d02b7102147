//! `brine run`: a function on the master.

mod events;

use std::time::Duration;

use brine_client::{Client, Jid};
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
    (&["--async"], "a runner carries on in the master if this command is interrupted"),
    (&["--jid"], "the master chooses job ids"),
];

/// Run a function on the master
#[derive(clap::Parser)]
struct Run {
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
    let args = flags.parsing.parse(&flags.parsing.complete(flags.arguments.clone())?);
    follow::block_on(async {
        match flags.function.as_deref().filter(|_| !flags.doc) {
            None => flags.on_master(&client, "doc.runner", Args::positional(&flags.function), &printer).await,
            Some(name @ "state.event") => events::listen(client, bound(name, args)?).await,
            Some(name @ "jobs.attach") => {
                let Attaching { jid } = bound(name, args)?;
                let jid = jid.parse::<Jid>().map_err(|error| Stop::Usage(error.within(format_args!("'{jid}'"))))?;
                flags.attach(invocation, &config, jid, &printer).await
            }
            Some(name) => flags.on_master(&client, name, args, &printer).await,
        }
    })
}

impl Run {
    async fn on_master(&self, client: &Client, function: &str, mut args: Args, printer: &Printer) -> Ending {
        if let Some(timeout) = self.timeout.filter(|_| PINGING.contains(&function)) {
            args.named.entry("timeout").or_insert(timeout.as_secs_f64().into());
        }
        let returned = client.run(function, args).await?;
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
const PINGING: [&str; 3] = ["manage.status", "manage.up", "manage.down"];

fn bound<T: brine_data::args::Arguments>(function: &str, args: Args) -> Result<T, Stop> {
    bind(args, Strictness::Refuse, &drop).map_err(|error| Stop::Usage(error.within(function)))
}
