//! `brine demo`: the main job from end to end, with no configuration and no root.

mod fleet;
mod tour;

use std::time::Duration;

use brine_data::error;
use brine_system::signals;

use self::fleet::Fleet;
use crate::console;
use crate::exit::{Ending, Exit};
use crate::follow;
use crate::invocation::Invocation;

/// Far longer than any step takes, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Start a master and three minions in a temporary folder, apply example states, and clean up
#[derive(clap::Parser)]
pub(super) struct Demo {
    /// Leave the fleet running until Ctrl-C, and show commands to try
    #[arg(long)]
    keep_running: bool,
}

pub fn run(invocation: &Invocation) -> Ending {
    let Demo { keep_running } = invocation.parse(&[])?;
    follow::block_on(async {
        let mut stop = Box::pin(signals::any_ending()?);
        let mut fleet = Fleet::lay_out()?;
        let exit = tokio::select! {
            biased;
            () = &mut stop => Exit::INTERRUPTED,
            toured = tokio::time::timeout(PATIENCE, tour::give(&mut fleet)) => {
                toured.map_err(|_| error!("the demo did not finish in {} seconds", PATIENCE.as_secs()))??;
                Exit::SUCCESS
            }
        };
        if keep_running && exit == Exit::SUCCESS {
            tour::suggest_commands(&fleet)?;
            stop.await;
        }
        let folder = fleet.folder().to_owned();
        drop(fleet);
        if folder.exists() {
            return Err(error!("cannot remove {}", folder.display()).into());
        }
        console::print(format_args!("\nStopped the fleet and removed {}", folder.display()))?;
        if !keep_running && exit == Exit::SUCCESS {
            console::print("To try commands on it yourself, add --keep-running.")?;
        }
        Ok(exit)
    })
}
