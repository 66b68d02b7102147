//! `brine links`: Salt's command names for this program.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use brine_data::{Context, Result, error};
use brine_system::{WINDOWS, portable};

use super::COMMANDS;
use crate::console;
use crate::exit::{Ending, Exit};
use crate::invocation::Invocation;

/// Link Salt's command names to this program
#[derive(clap::Parser)]
pub(super) struct Links {
    /// The folder to put the links in, which is created if need be
    dir: PathBuf,
}

pub fn run(invocation: &Invocation) -> Ending {
    let Links { dir } = invocation.parse(&[])?;
    let program = std::env::current_exe().context(|| "cannot find this program")?;
    let links: Vec<PathBuf> =
        COMMANDS.iter().filter_map(|command| Some(dir.join(format!("{}{EXE_SUFFIX}", command.salt_name?)))).collect();
    if let Some(taken) = links.iter().find(|link| is_foreign(link, &program)) {
        let error = error!("{} exists and is not a link to brine", taken.display());
        return Err(error.with_hint("remove it, or choose a folder that comes earlier in PATH").into());
    }
    std::fs::create_dir_all(&dir).context(|| format!("cannot create {}", dir.display()))?;
    for link in links {
        replace(&link, &program)?;
        console::print(format_args!("{} -> {}", link.display(), program.display()))?;
    }
    Ok(Exit::SUCCESS)
}

/// Salt's own commands are never overwritten.
fn is_foreign(link: &Path, program: &Path) -> bool {
    match link.read_link() {
        Ok(target) => target != program && !target.ends_with(format!("brine{EXE_SUFFIX}")),
        Err(_) => link.exists() && !is_hard_link(link, program),
    }
}

/// Windows lets only some users make symbolic links, so the others get these.
fn is_hard_link(link: &Path, program: &Path) -> bool {
    let identity = |path| portable::look(path).ok().map(|(_, stamp)| (stamp.device, stamp.inode));
    WINDOWS && !link.is_symlink() && identity(link).is_some_and(|own| Some(own) == identity(program))
}

fn replace(link: &Path, program: &Path) -> Result<()> {
    if is_hard_link(link, program) {
        return Ok(());
    }
    let removed = if link.is_symlink() { std::fs::remove_file(link) } else { Ok(()) };
    removed.and_then(|()| portable::link_program(program, link)).context(|| format!("cannot link {}", link.display()))
}
