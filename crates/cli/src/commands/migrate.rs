//! `brine migrate`: from the embedded store to PostgreSQL.

use brine_config::Role;
use brine_data::Map;

use crate::exit::{Ending, Exit};
use crate::flags::{LogLevelFlag, OutputFlags, SetupFlags};
use crate::invocation::Invocation;
use crate::output::Hints;

/// Move this master's keys, jobs and events to the PostgreSQL database that 'store' names
///
/// The master must be stopped, and the database new. All is moved or nothing, and the files stay as they are.
#[derive(clap::Parser)]
pub(super) struct Migrate {
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    log: LogLevelFlag,
}

pub fn run(invocation: &Invocation) -> Ending {
    let flags: Migrate = invocation.parse(&[])?;
    let config = flags.setup.load(invocation, Role::Master, Map::new())?;
    flags.setup.start_log(&config, flags.log.log_level.as_deref())?;
    let printer = flags.output.printer(&config)?;
    printer.show(&brine_master::cluster::migrate(&config)?.into(), Hints::suggesting("yaml"))?;
    Ok(Exit::SUCCESS)
}
