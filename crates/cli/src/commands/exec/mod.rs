//! `brine exec`: a job on the minions that a target matches.

mod calls;
mod report;

use std::num::NonZeroUsize;
use std::time::Duration;

use brine_client::{Batch, Client, Job};
use brine_config::{Config, Role};
use brine_data::{Args, Map, Result, Value};
pub use report::{Manner, report};

use crate::console;
use crate::exit::{Ending, Exit, Stop};
use crate::flags::{self, ArgumentFlags, LogLevelFlag, OutputFlags, SetupFlags, TargetFlags};
use crate::follow::{self, Follower};
use crate::invocation::{Invocation, Refused};
use crate::output::{Hints, Printer};

const REFUSED: &[Refused] = &[
    flags::NO_EXECUTORS,
    flags::NO_RETURNERS,
    flags::NO_EXTERNAL_AUTH,
    flags::NO_OTHER_MATCHERS,
    (&["-a"], flags::NO_EXTERNAL_AUTH.1),
    (&["--metadata", "--start-event"], "jobs are announced as salt/job/<jid>/new, with Salt's usual fields only"),
];

/// Run a function on minions
#[derive(clap::Parser)]
#[command(mut_arg("compound", |flag| flag.short('C')))]
pub(super) struct Exec {
    /// Which minions, such as 'web*'
    #[arg(required_unless_present_any = ["doc", "config_dump"])]
    target: Option<String>,
    /// Such as state.apply, or several with commas between
    #[arg(required_unless_present_any = ["doc", "config_dump", "preview_target"])]
    function: Option<String>,
    /// Values or NAME=VALUE pairs, each read as YAML
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// How long to wait for a minion that is out of contact
    #[arg(short, long, value_name = "SECONDS", value_parser = flags::span)]
    timeout: Option<Duration>,
    /// How long the job is held for minions that are away, such as 2h
    #[arg(long, value_name = "SPAN", value_parser = flags::span)]
    ttl: Option<Duration>,
    /// Print the job's id and don't wait
    #[arg(long = "async")]
    detach: bool,
    /// Show all returns at the end, as one document
    #[arg(short = 's', long = "static")]
    at_once: bool,
    /// Run on this many of the matched minions, picked at random
    #[arg(long, value_name = "N")]
    subset: Option<NonZeroUsize>,
    /// List the minions that match, and run nothing
    #[arg(long)]
    preview_target: bool,
    /// Show the job's id, and name the failed minions in the summary
    #[arg(short, long)]
    verbose: bool,
    /// Show the job's id
    #[arg(long)]
    show_jid: bool,
    /// End with the numbers of minions that returned and failed
    #[arg(long)]
    summary: bool,
    /// Show the progress bar with any outputter, and the summary
    #[arg(short, long)]
    progress: bool,
    /// Leave the minions that did not return out of the results
    #[arg(long)]
    hide_timeout: bool,
    /// Show the documentation that one target has of the function or module, or of all
    #[arg(short, long, alias = "documentation")]
    doc: bool,
    /// Show the master's configuration, with its defaults
    #[arg(long)]
    config_dump: bool,
    /// What separates the arguments of several functions
    #[arg(long, value_name = "TEXT", default_value = ",", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    args_separator: String,
    #[command(flatten)]
    parsing: ArgumentFlags,
    #[command(flatten)]
    batching: BatchFlags,
    #[command(flatten)]
    matcher: TargetFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    log: LogLevelFlag,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Batches")]
struct BatchFlags {
    /// Run on this many minions at a time, such as 3 or 25%
    #[arg(short, long, alias = "batch-size", value_name = "SIZE", group = "batched")]
    batch: Option<Batch>,
    /// Pause this long before a finished minion's place is filled
    #[arg(long, value_name = "SECONDS", value_parser = flags::span)]
    batch_wait: Option<Duration>,
    /// Use batches if at least this many minions match
    #[arg(long, value_name = "N", group = "batched")]
    batch_safe_limit: Option<usize>,
    /// The size of those batches
    #[arg(long, value_name = "SIZE", default_value = "8")]
    batch_safe_size: Batch,
    /// Start no more minions once more than this many have failed
    #[arg(long, value_name = "N", requires = "batched")]
    max_failures: Option<usize>,
    /// Start no more minions once one has failed
    #[arg(long, conflicts_with = "max_failures")]
    failhard: bool,
}

pub fn run(invocation: &Invocation) -> Ending {
    let flags: Exec = invocation.parse(REFUSED)?;
    let config = flags.setup.load(invocation, Role::Master, Map::new())?;
    flags.setup.start_log(&config, flags.log.log_level.as_deref())?;
    let printer = flags.output.printer(&config)?;
    if flags.config_dump {
        printer.show(&config.values().clone().into(), Hints::suggesting("yaml"))?;
        return Ok(Exit::SUCCESS);
    }
    let client = Client::new(config.sock_dir());
    if flags.preview_target {
        return follow::block_on(flags.preview(&client, &printer));
    }
    let (mut job, manner) = (flags.job()?, flags.manner(&config, &printer)?);
    job.progress = manner.live && !flags.detach;
    follow::block_on(async {
        job.batch = flags.batching.batch(&client, &job).await?;
        if flags.detach {
            return submit(&client, job).await;
        }
        let jid = follow::detach_on_interrupt(invocation.sibling("run"))?;
        let run = client.publish(job).await.map_err(Stop::unpublished)?;
        jid.get_or_init(|| run.published().jid);
        report(Follower::new(&client, run, flags.timeout), &printer, manner).await
    })
}

async fn submit(client: &Client, job: Job) -> Ending {
    let published = client.submit(job).await.map_err(Stop::unpublished)?;
    // Scripts take the id from the end of this line, after the colon.
    console::print(format_args!("Executed command with job ID: {}", published.jid))?;
    for id in &published.missing {
        console::note(format_args!("error: no key with the id '{id}' is accepted, so the job will not run there"));
    }
    Ok(Exit::from_success(published.missing.is_empty()))
}

impl Exec {
    fn target(&self) -> brine_client::Target {
        self.matcher.target(self.target.as_deref().unwrap_or("*"))
    }

    async fn preview(&self, client: &Client, printer: &Printer) -> Ending {
        let minions = client.matching(self.target()).await.map_err(Stop::unpublished)?;
        printer.show(&minions.iter().map(|id| id.as_str()).collect::<Value>(), Hints::default())?;
        Ok(Exit::SUCCESS)
    }

    fn job(&self) -> Result<Job, Stop> {
        let mut job = Job::new(self.target(), "sys.doc", Args::positional(self.function.iter().chain(&self.arguments)));
        job.subset = self.subset.map(NonZeroUsize::get).or(self.doc.then_some(1));
        if let Some(functions) = self.function.as_ref().filter(|_| !self.doc) {
            let words = self.parsing.complete(self.arguments.clone())?;
            job.calls = calls::split(functions, words, &self.args_separator, |words| self.parsing.parse(words))?;
        }
        job.timeout = self.timeout.map(|span| span.as_secs_f64());
        job.ttl = self.ttl.map(|span| span.as_secs_f64());
        job.sudo_user = std::env::var("SUDO_USER").ok();
        Ok(job)
    }

    fn manner(&self, config: &Config, printer: &Printer) -> Result<Manner> {
        let usual = Manner::usual(config, printer)?;
        Ok(Manner {
            at_once: self.at_once,
            live: usual.live || self.progress,
            show_jid: usual.show_jid || self.show_jid || self.verbose,
            show_silent: usual.show_silent && !self.hide_timeout,
            summary: usual.summary || self.summary || self.progress,
            name_failures: self.verbose,
        })
    }
}

impl BatchFlags {
    async fn batch(&self, client: &Client, job: &Job) -> Result<Option<Batch>, Stop> {
        let mut batch = self.batch;
        if let Some(limit) = self.batch_safe_limit.filter(|limit| *limit > 1) {
            let matched = client.matching(job.target.clone()).await.map_err(Stop::unpublished)?;
            batch = (matched.len() >= limit).then_some(self.batch_safe_size);
        }
        Ok(batch.map(|mut batch| {
            batch.wait = self.batch_wait.unwrap_or_default().as_secs_f64();
            batch.max_failures = self.max_failures.or(self.failhard.then_some(0));
            batch
        }))
    }
}
