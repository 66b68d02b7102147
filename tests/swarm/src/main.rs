//! Real masters under many thousands of simulated minions. `README.md` says what is measured, and how.

mod daemon;
mod database;
mod echo;
mod hive;
mod measure;
mod minion;
mod recording;
mod report;
mod site;
mod swarm;

use std::path::PathBuf;
use std::process::ExitCode;

use brine_data::{Context, Result, bail};
use clap::Parser;

use crate::measure::{IdleMinion, Part};
use crate::report::Report;

/// Measure real masters under simulated minions, each with its own key and TLS connection
#[derive(Parser)]
pub struct Options {
    /// The numbers of minions to measure at
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1000,5000,18000")]
    pub sizes: Vec<usize>,
    /// How many masters hold them. Several share a PostgreSQL server, which is started for them
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    pub masters: u8,
    /// What to measure besides connecting [default: all]
    #[arg(long, value_name = "PART,...", value_delimiter = ',')]
    pub only: Vec<Part>,
    /// The program under test [default: the `brine` beside this one]
    #[arg(long, value_name = "FILE")]
    pub brine: Option<PathBuf>,
    /// How many samples a median is taken of
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = clap::value_parser!(u8).range(1..))]
    pub runs: u8,
    /// The most simulated minions in one process
    #[arg(long, value_name = "N", default_value_t = 18_000, value_parser = clap::value_parser!(u32).range(1..))]
    pub per_process: u32,
    /// The most handshakes that one process has under way [default: no limit with one master, 64 with several]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub handshakes: Option<u16>,
    /// Don't wait for memory to settle. It shows that all works, and its figures mean little
    #[arg(long)]
    pub hasty: bool,
    /// Write the figures to this file as JSON, instead of printing that after the table
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
}

fn main() -> ExitCode {
    brine_system::daemon::allow_many_files();
    let ended = match std::env::args().nth(1).as_deref() {
        Some(hive::COMMAND) => hive::run(),
        _ => conduct(&Options::parse()),
    };
    ended.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn conduct(options: &Options) -> Result<()> {
    if options.masters == 1 && options.only.contains(&Part::Failover) {
        bail!("failover needs --masters 2 or more");
    }
    let own = std::env::current_exe().context(|| "cannot find this program")?;
    let brine = options.brine.clone().unwrap_or_else(|| own.with_file_name("brine"));
    let brine = brine.canonicalize().context(|| format!("cannot find {}", brine.display()))?;
    let mut report = Report::default();
    tokio::runtime::Runtime::new().context(|| "cannot start")?.block_on(async {
        let idle = IdleMinion::start(&brine).await?;
        for size in &options.sizes {
            report.sizes.push((*size, measure::at_size(options, &brine, *size).await?));
        }
        report.idle_minion = idle.finish()?;
        Ok::<(), brine_data::Error>(())
    })?;
    println!("{}", report.table());
    match &options.json {
        Some(path) => std::fs::write(path, report.json()).context(|| format!("cannot write {}", path.display()))?,
        None => println!("{}", report.json()),
    }
    Ok(())
}
