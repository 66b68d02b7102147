//! The commands, and finding the one that was asked for.

mod bootstrap;
mod call;
mod check;
mod cp;
mod daemon;
mod demo;
mod doctor;
mod exec;
mod key;
mod links;
mod manual;
mod migrate;
mod run;
mod windows_service;

use std::ffi::OsString;
use std::path::Path;

use brine_config::Flavor;
use brine_data::error;
use brine_system::WINDOWS;
use brine_system::accounts::pam;
use clap::CommandFactory;

use crate::console;
use crate::exit::{Ending, Exit, Stop};
use crate::invocation::{Invocation, VERSION};

struct Command {
    name: &'static str,
    /// The name of the link that is this command.
    salt_name: Option<&'static str>,
    about: &'static str,
    /// What `run` parses, for completions and manual pages.
    flags: fn() -> clap::Command,
    run: fn(&Invocation) -> Ending,
}

#[rustfmt::skip]
const COMMANDS: &[Command] = &[
    Command { name: "demo", salt_name: None, about: "Try a master and three minions in a temporary folder", flags: demo::Demo::command, run: demo::run },
    Command { name: "exec", salt_name: Some("salt"), about: "Run a function on minions", flags: exec::Exec::command, run: exec::run },
    Command { name: "call", salt_name: Some("salt-call"), about: "Run a function on this host", flags: call::CallFlags::command, run: call::run },
    Command { name: "key", salt_name: Some("salt-key"), about: "List, accept, reject and delete minions' keys", flags: key::KeyFlags::command, run: key::run },
    Command { name: "run", salt_name: Some("salt-run"), about: "Run a function on the master", flags: run::Run::command, run: run::run },
    Command { name: "cp", salt_name: Some("salt-cp"), about: "Copy files to minions", flags: cp::Copy::command, run: cp::run },
    Command { name: "check", salt_name: None, about: "Find what is wrong with a state tree, without running it", flags: check::CheckFlags::command, run: check::run },
    Command { name: "doctor", salt_name: None, about: "Find what is wrong with this host's master or minion", flags: doctor::Doctor::command, run: doctor::run },
    Command { name: "bootstrap", salt_name: None, about: "Enrol this host with a master, and start its minion", flags: bootstrap::Bootstrap::command, run: bootstrap::run },
    Command { name: "master", salt_name: Some("salt-master"), about: "Run the master daemon", flags: daemon::Daemon::command, run: daemon::master },
    Command { name: "minion", salt_name: Some("salt-minion"), about: "Run the minion daemon", flags: daemon::Daemon::command, run: daemon::minion },
    Command { name: "api", salt_name: Some("salt-api"), about: "Serve the HTTP API of the master on this host", flags: daemon::Daemon::command, run: daemon::api },
    Command { name: "migrate", salt_name: None, about: "Move the master's keys and jobs to PostgreSQL", flags: migrate::Migrate::command, run: migrate::run },
    Command { name: "links", salt_name: None, about: "Link Salt's command names to this program", flags: links::Links::command, run: links::run },
    Command { name: "completions", salt_name: None, about: "Print a shell's completion script", flags: manual::Completions::command, run: manual::completions },
    Command { name: "man", salt_name: None, about: "Write the manual pages", flags: manual::Pages::command, run: manual::pages },
];

pub fn dispatch(mut words: Vec<OsString>) -> Ending {
    let mut program = take_first(&mut words).unwrap_or_default();
    if WINDOWS {
        if words.first().is_some_and(|first| first == brine_modules::STARTED_AS) {
            program = take_first(&mut words).and_then(|_| take_first(&mut words)).unwrap_or_default();
        }
        program.make_ascii_lowercase();
    }
    // A daemon that was started under a Salt name starts its workers under that name too.
    if words == [brine_minion::WORKER_COMMAND] {
        return daemon::worker();
    } else if words == [pam::HELPER_COMMAND] {
        pam::serve()?;
        return Ok(Exit::SUCCESS);
    }
    let program = Path::new(&program).file_name().and_then(|name| name.to_str()).unwrap_or("brine");
    let program = program.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(program);
    if let Some(command) = COMMANDS.iter().find(|command| command.salt_name == Some(program)) {
        return (command.run)(&Invocation { flavor: Flavor::Salt, name: program.to_owned(), words });
    }
    let Some(first) = take_first(&mut words) else {
        console::note(overview());
        return Ok(Exit::USAGE);
    };
    match first.as_str() {
        "help" if let Some(name) = take_first(&mut words) => return run_named(&name, vec!["--help".into()]),
        "help" | "-h" | "--help" => console::print(overview())?,
        "-V" | "--version" => console::print(format_args!("brine {VERSION}"))?,
        name => return run_named(name, words),
    }
    Ok(Exit::SUCCESS)
}

fn run_named(name: &str, words: Vec<OsString>) -> Ending {
    let Some(command) = COMMANDS.iter().find(|command| command.name == name) else {
        let error = error!("there is no command '{name}'").with_hint("'brine --help' lists the commands");
        return Err(Stop::Usage(error.suggesting(name, COMMANDS.iter().map(|command| command.name))));
    };
    (command.run)(&Invocation { flavor: Flavor::Brine, name: format!("brine {name}"), words })
}

fn take_first(words: &mut Vec<OsString>) -> Option<String> {
    (!words.is_empty()).then(|| words.remove(0).to_string_lossy().into_owned())
}

fn overview() -> String {
    let rows: String = COMMANDS.iter().map(|command| format!("  {:<13}{}\n", command.name, command.about)).collect();
    let about = env!("CARGO_PKG_DESCRIPTION");
    format!(
        "{about}\n\nUsage: brine <COMMAND> [OPTIONS]\n\nCommands:\n{rows}\n'brine <COMMAND> --help' lists a command's options."
    )
}
