//! Init scripts in `/etc/init.d`.

use std::collections::BTreeSet;
use std::path::Path;

use brine_data::{Result, bail};

use super::{Action, Selection, Status};
use crate::Permit;
use crate::process::{Command, is_executable, which};

const SCRIPTS: &str = "/etc/init.d";

pub fn status(name: &str) -> Result<Status> {
    if !is_executable(&Path::new(SCRIPTS).join(name)) {
        return Ok(Status::default());
    }
    let running = script(name, "status").query()?.succeeded();
    Ok(Status { available: true, running, enabled: enabled().contains(name), ..Status::default() })
}

pub fn list(selection: Selection) -> Result<BTreeSet<String>> {
    let enabled = enabled();
    let mut chosen = BTreeSet::new();
    for name in names_in(SCRIPTS).filter(|name| is_executable(&Path::new(SCRIPTS).join(name))) {
        let wanted = match selection {
            Selection::All => true,
            Selection::Running => status(&name)?.running,
            Selection::Enabled => enabled.contains(&name),
            Selection::Disabled => !enabled.contains(&name),
            Selection::Static => false,
        };
        chosen.extend(wanted.then_some(name));
    }
    Ok(chosen)
}

pub fn perform(permit: &Permit, action: Action, name: &str) -> Result<()> {
    let commands = match action {
        Action::FullRestart => vec![script(name, "stop"), script(name, "start")],
        Action::Enable | Action::Disable => linking(name, action)?,
        _ => vec![script(name, action.verb())],
    };
    commands.iter().try_for_each(|command| command.run(permit)?.success().map(drop))
}

/// `service` gives the script the same bare environment as at boot.
fn script(name: &str, verb: &str) -> Command {
    let command = match which("service") {
        Some(wrapper) => Command::new(wrapper).arg(name),
        None => Command::new(Path::new(SCRIPTS).join(name)),
    };
    command.arg(verb).cwd("/")
}

fn linking(name: &str, action: Action) -> Result<Vec<Command>> {
    let enable = action == Action::Enable;
    Ok(if which("update-rc.d").is_some() {
        // `defaults` makes the links of a script that has none, and otherwise does nothing.
        ["defaults", action.verb()].map(|verb| Command::new("update-rc.d").args([name, verb])).into()
    } else if which("chkconfig").is_some() {
        vec![Command::new("chkconfig").args([name, if enable { "on" } else { "off" }])]
    } else if which("rc-update").is_some() {
        vec![Command::new("rc-update").args([if enable { "add" } else { "del" }, name, "default"])]
    } else {
        bail!("cannot {} {name}: there is no update-rc.d, chkconfig or rc-update", action.verb())
    })
}

/// The scripts that start at boot or in the current run level.
fn enabled() -> BTreeSet<String> {
    let told = Command::new("runlevel").query().map(|output| output.text()).unwrap_or_default();
    let level = told.split_whitespace().nth(1).unwrap_or("2");
    let links = ["S", level].into_iter().flat_map(|level| names_in(format!("/etc/rc{level}.d")));
    // A link is named S, two digits of order, and the script's name.
    let started = links.filter_map(|link| Some(link.strip_prefix('S')?.get(2..)?.to_owned()));
    let openrc =
        ["sysinit", "boot", "default"].into_iter().flat_map(|level| names_in(format!("/etc/runlevels/{level}")));
    started.chain(openrc).collect()
}

fn names_in(folder: impl AsRef<Path>) -> impl Iterator<Item = String> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok())
}
