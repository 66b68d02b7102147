//! `brine completions` and `brine man`, both made from the commands' own declarations.

use std::path::PathBuf;

use brine_config::Flavor;
use brine_data::{Context, error};
use clap_complete::Shell;
use clap_mangen::Man;

use super::{COMMANDS, Command};
use crate::console;
use crate::exit::{Ending, Exit, Stop};
use crate::invocation::{Invocation, VERSION};

/// Print the script with which a shell completes brine's commands and options
#[derive(clap::Parser)]
pub(super) struct Completions {
    shell: Shell,
    /// The program to complete: brine, or one of Salt's names such as salt-call
    #[arg(default_value = "brine")]
    program: String,
}

/// Write a manual page for brine and for each of its commands
#[derive(clap::Parser)]
pub(super) struct Pages {
    /// The folder to put the pages in, such as /usr/local/share/man/man1
    dir: PathBuf,
    /// Write the pages for Salt's command names instead
    #[arg(long)]
    salt_names: bool,
}

pub fn completions(invocation: &Invocation) -> Ending {
    let Completions { shell, program } = invocation.parse(&[])?;
    let mut programs = std::iter::once(brine()).chain(salt_programs());
    let Some(mut declared) = programs.find(|declared| declared.get_name() == program) else {
        let names = COMMANDS.iter().filter_map(|command| command.salt_name).chain(["brine"]);
        return Err(Stop::Usage(error!("'{program}' is not one of this program's names").suggesting(&program, names)));
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut declared, program, &mut script);
    console::write(&String::from_utf8_lossy(&script))?;
    Ok(Exit::SUCCESS)
}

pub fn pages(invocation: &Invocation) -> Ending {
    let Pages { dir, salt_names } = invocation.parse(&[])?;
    let subjects: Vec<clap::Command> = if salt_names {
        salt_programs().collect()
    } else {
        let mut whole = brine();
        whole.build();
        whole.get_subcommands().cloned().chain([whole.clone()]).collect()
    };
    std::fs::create_dir_all(&dir).context(|| format!("cannot create {}", dir.display()))?;
    for subject in subjects {
        let page = Man::new(subject).source(format!("brine {VERSION}"));
        console::print(page.generate_to(&dir).context(|| format!("cannot write to {}", dir.display()))?.display())?;
    }
    Ok(Exit::SUCCESS)
}

fn brine() -> clap::Command {
    let subcommand =
        |command: &Command| declaration(command, Flavor::Brine, format!("brine {}", command.name)).name(command.name);
    clap::Command::new("brine")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(VERSION)
        .subcommand_required(true)
        .disable_help_subcommand(true)
        .subcommands(COMMANDS.iter().map(subcommand))
}

fn salt_programs() -> impl Iterator<Item = clap::Command> {
    COMMANDS.iter().filter_map(|command| Some(declaration(command, Flavor::Salt, command.salt_name?.to_owned())))
}

/// The table has the summary, since the daemons share one declaration.
fn declaration(command: &Command, flavor: Flavor, name: String) -> clap::Command {
    Invocation { flavor, name, words: Vec::new() }.configure((command.flags)()).about(command.about)
}
