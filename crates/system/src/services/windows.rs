//! Services under the service manager of Windows, with its own numbers for types and states.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use brine_data::{Context, Result, bail};

use super::{Action, Selection, Status};
use crate::Permit;
use crate::native::service_manager as calls;

pub const USUAL_PATIENCE: Duration = Duration::from_secs(90);

pub const OWN_PROCESS: u32 = 16;
/// A failure to start is logged, and the boot goes on.
pub const LOGGED: u32 = 1;

pub const AUTOMATIC: u32 = 2;
pub const MANUAL: u32 = 3;
pub const DISABLED: u32 = 4;

const STOPPED: u32 = 1;
const STARTING: u32 = 2;
const STOPPING: u32 = 3;
const RUNNING: u32 = 4;
const TAKES_NEW_PARAMETERS: u32 = 8;
const NO_SUCH_SERVICE: i32 = 1060;

pub struct Listed {
    pub name: String,
    pub display_name: String,
}

/// How a service is set up.
pub struct Record {
    pub command_line: String,
    pub display_name: String,
    pub description: String,
    pub kind: u32,
    pub start: u32,
    pub delayed: bool,
    pub error_control: u32,
    pub group: String,
    pub tag: u32,
    pub dependencies: Vec<String>,
    pub account: String,
}

/// How a service is doing.
pub struct Standing {
    pub state: u32,
    pub orders_taken: u32,
    pub exit_code: u32,
    pub own_exit_code: u32,
    pub checkpoint: u32,
    pub wait_hint: u32,
}

/// What is `None` stays as it is.
#[derive(Default)]
pub struct Settings {
    pub command_line: Option<String>,
    pub display_name: Option<String>,
    pub description: Option<String>,
    pub kind: Option<u32>,
    pub start: Option<u32>,
    pub delayed: Option<bool>,
    pub error_control: Option<u32>,
    pub group: Option<String>,
    pub dependencies: Option<Vec<String>>,
    pub account: Option<String>,
    pub password: Option<String>,
    /// Has the manager start the service again this long after its process has died.
    pub revival: Option<Duration>,
}

#[derive(Clone, Copy)]
pub enum Order {
    Start,
    Stop,
    Reload,
    Delete,
}

pub fn all() -> Result<Vec<Listed>> {
    calls::list().context(|| "cannot list the services")
}

/// `None` if there is no such service.
pub fn describe(name: &str) -> Result<Option<(Record, Standing)>> {
    match calls::record(name).and_then(|record| Ok((record, calls::standing(name)?))) {
        Err(error) if is_missing(&error) => Ok(None),
        found => found.map(Some).context(|| format!("cannot look at the service {name}")),
    }
}

pub fn create(_permit: &Permit, name: &str, settings: &Settings) -> Result<()> {
    calls::configure(name, settings, true).context(|| format!("cannot create the service {name}"))
}

pub fn change(_permit: &Permit, name: &str, settings: &Settings) -> Result<()> {
    calls::configure(name, settings, false).context(|| format!("cannot change the service {name}"))
}

/// Says whether the service is gone. One that runs is only marked, and goes when it stops.
pub fn delete(_permit: &Permit, name: &str, patience: Duration) -> Result<bool> {
    match calls::order(name, Order::Delete) {
        Err(error) if is_missing(&error) => return Ok(true),
        ordered => ordered.context(|| format!("cannot delete the service {name}"))?,
    }
    wait(patience, || Ok(all()?.iter().all(|service| !service.name.eq_ignore_ascii_case(name))))
}

pub(super) fn status(name: &str) -> Result<Status> {
    let Some((record, standing)) = describe(name)? else { return Ok(Status::default()) };
    Ok(Status {
        available: true,
        running: matches!(standing.state, RUNNING | STOPPING),
        enabled: record.start <= AUTOMATIC,
        on_demand: record.start == MANUAL,
        ..Status::default()
    })
}

pub(super) fn list(selection: Selection) -> Result<BTreeSet<String>> {
    // A few services are closed even to administrators.
    let is_selected = |name: &String| match selection {
        Selection::All => true,
        Selection::Running => status(name).is_ok_and(|status| status.running),
        Selection::Enabled => status(name).is_ok_and(|status| status.enabled),
        Selection::Disabled => status(name).is_ok_and(|status| !status.enabled),
        Selection::Static => false,
    };
    Ok(all()?.into_iter().map(|service| service.name).filter(is_selected).collect())
}

/// `patience` holds for each start and each stop.
pub fn perform(permit: &Permit, action: Action, name: &str, patience: Duration) -> Result<()> {
    let Some((record, standing)) = describe(name)? else { bail!("there is no service {name}") };
    let set_start = |start| change(permit, name, &Settings { start: Some(start), ..Settings::default() });
    permit.host().forget_observations();
    match action {
        Action::Enable => set_start(AUTOMATIC),
        Action::Disable => set_start(DISABLED),
        Action::Stop => switch(name, Order::Stop, patience),
        Action::Reload | Action::ForceReload if standing.orders_taken & TAKES_NEW_PARAMETERS != 0 => {
            calls::order(name, Order::Reload).context(|| format!("cannot reload the service {name}"))
        }
        Action::Reload => bail!("the service {name} cannot be reloaded"),
        Action::Start | Action::Restart | Action::FullRestart | Action::ForceReload => {
            if action != Action::Start {
                switch(name, Order::Stop, patience)?;
            } else if standing.state == RUNNING {
                return Ok(());
            }
            // As in Salt, asking for a start overrules "disabled".
            if record.start == DISABLED {
                set_start(MANUAL)?;
            }
            switch(name, Order::Start, patience)
        }
    }
}

fn switch(name: &str, order: Order, patience: Duration) -> Result<()> {
    let (verb, goal) = if matches!(order, Order::Start) { ("start", RUNNING) } else { ("stop", STOPPED) };
    let doing = || format!("cannot {verb} the service {name}");
    let standing = || calls::standing(name).context(doing);
    // A service that is on its way takes no orders.
    wait(patience, || Ok(!matches!(standing()?.state, STARTING | STOPPING)))?;
    if standing()?.state == goal {
        return Ok(());
    }
    calls::order(name, order).context(doing)?;
    if !wait(patience, || Ok([goal, STOPPED].contains(&standing()?.state)))? {
        bail!("the service {name} did not {verb} in {} seconds", patience.as_secs_f64());
    }
    match standing()? {
        Standing { state, .. } if state == goal => Ok(()),
        Standing { exit_code, own_exit_code, .. } => {
            bail!("the service {name} ended with code {}", if own_exit_code == 0 { exit_code } else { own_exit_code })
        }
    }
}

/// False if time ran out.
fn wait(patience: Duration, is_done: impl Fn() -> Result<bool>) -> Result<bool> {
    let started = Instant::now();
    while !is_done()? {
        if started.elapsed() >= patience {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(true)
}

fn is_missing(error: &io::Error) -> bool {
    error.raw_os_error() == Some(NO_SUCH_SERVICE)
}
