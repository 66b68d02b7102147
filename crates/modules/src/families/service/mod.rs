//! `service`: services under systemd, as init scripts, or on Windows.

mod functions;
mod states;
mod windows;

use std::path::PathBuf;
use std::time::Duration;

use brine_data::{Arguments, Result, bail};
use brine_system::WINDOWS;
use brine_system::services::systemd::{self, Mask};
use brine_system::services::{self, Action, Image, Init, Status};

use super::order::in_order;
use super::user::Given;
use crate::platform::{OnWindows, refuse_on_windows};
use crate::{Module, Writer};

macro_rules! on_windows_in_order {
    ($function:expr, $names:literal) => {
        if WINDOWS { in_order!($function, $names) } else { $function }
    };
}

pub(crate) const MODULES: &[Module] = &[Module {
    name: "service",
    functions: &[
        on_windows_in_order!(functions::START, "name timeout"),
        on_windows_in_order!(functions::STOP, "name timeout"),
        on_windows_in_order!(functions::RESTART, "name timeout"),
        functions::RELOAD,
        functions::FORCE_RELOAD,
        on_windows_in_order!(functions::ENABLE, "name start_type start_delayed"),
        in_order!(functions::DISABLE, "name no_block root"),
        functions::STATUS,
        functions::AVAILABLE,
        functions::MISSING,
        functions::ENABLED,
        functions::DISABLED,
        functions::GET_ALL,
        functions::GET_RUNNING,
        functions::GET_ENABLED,
        functions::GET_DISABLED,
        functions::GET_STATIC,
        functions::MASK,
        functions::UNMASK,
        functions::MASKED,
        functions::SHOW,
        functions::OFFLINE,
        functions::SYSTEMCTL_RELOAD,
    ],
    states: &[states::RUNNING, states::DEAD, states::ENABLED, states::DISABLED, states::MASKED, states::UNMASKED],
}];

pub(crate) const WINDOWS_MODULES: &[Module] = &[Module {
    name: "service",
    functions: &[
        windows::INFO,
        windows::GETSID,
        windows::GET_SERVICE_NAME,
        windows::CREATE,
        windows::MODIFY,
        windows::DELETE,
    ],
    states: &[],
}];

/// A job that stops one of these must not wait for that, or it would be waiting for its own end.
const MINION_SERVICES: [&str; 2] = ["salt-minion", "brine-minion"];

#[derive(Arguments, Clone)]
struct Service {
    name: String,
    /// systemd: only queues the action. By default that is done for stopping or restarting the minion itself.
    no_block: Option<bool>,
    /// systemd: lifts a permanent mask first.
    #[arg(default)]
    unmask: bool,
    /// systemd: lifts a mask that lasts until the next boot first.
    #[arg(default)]
    unmask_runtime: bool,
    #[arg(flatten)]
    place: Place,
    /// Windows: the seconds to wait for a start or a stop, by default 90.
    timeout: OnWindows<Duration>,
}

#[derive(Arguments, Clone)]
struct Place {
    /// systemd: the root folder of another system, whose services can be enabled, disabled and masked.
    root: Given<PathBuf>,
}

impl Place {
    fn image(&self) -> Option<Image<'_>> {
        self.root.0.as_deref().map(Image)
    }

    fn check(&self) -> Result<()> {
        refuse_on_windows([("root", self.root.0.is_some())])
    }

    fn status(&self, name: &str) -> Result<Status> {
        self.check()?;
        // systemctl would find no service there, which counts as disabled.
        if let Some(root) = self.root.0.as_ref().filter(|root| !root.is_dir()) {
            bail!("the root {} is not a directory", root.display());
        }
        self.image().map_or_else(|| status(name, None), |image| image.status(name))
    }

    fn is_masked(&self, name: &str, mask: Mask) -> Result<bool> {
        self.image().map_or_else(|| systemd::is_masked(name, mask), |image| image.is_masked(name, mask))
    }

    fn set_masked(&self, job: &Writer, name: &str, mask: Mask, masked: bool) -> Result<()> {
        match self.image() {
            Some(image) => image.set_masked(job.permit(), name, mask, masked),
            None => set_masked(job, name, mask, masked),
        }
    }
}

impl Service {
    fn check(&self) -> Result<()> {
        let no_block = self.no_block == Some(true);
        refuse_on_windows([("no_block", no_block), ("unmask", self.unmask), ("unmask_runtime", self.unmask_runtime)])?;
        self.place.check()
    }

    fn perform(&self, job: &Writer, action: Action) -> Result<()> {
        if WINDOWS {
            self.check()?;
            let patience = self.timeout.0.unwrap_or(services::windows::USUAL_PATIENCE);
            return services::windows::perform(job.permit(), action, &self.name, patience);
        }
        if !matches!(action, Action::Stop | Action::Disable) {
            self.lift_masks(job)?;
        }
        match self.place.image() {
            Some(image) => image.perform(job.permit(), action, &self.name),
            None => Init::detect().perform(job.permit(), action, &self.name, !self.only_queues(action)),
        }
    }

    fn only_queues(&self, action: Action) -> bool {
        let ends_minion = MINION_SERVICES.contains(&self.name.trim_end_matches(".service"))
            && matches!(action, Action::Stop | Action::Restart | Action::FullRestart);
        self.no_block.unwrap_or(ends_minion)
    }

    fn masks_to_lift(&self) -> Result<Vec<Mask>> {
        let mut masks = Vec::new();
        for (asked, mask) in [(self.unmask, Mask::Permanent), (self.unmask_runtime, Mask::UntilReboot)] {
            if asked && self.place.is_masked(&self.name, mask)? {
                masks.push(mask);
            }
        }
        Ok(masks)
    }

    fn lift_masks(&self, job: &Writer) -> Result<()> {
        self.masks_to_lift()?.into_iter().try_for_each(|mask| self.place.set_masked(job, &self.name, mask, false))
    }
}

/// `signature` finds the process of an init script that cannot tell its status. systemd always can.
fn status(name: &str, signature: Option<&str>) -> Result<Status> {
    refuse_on_windows([("sig", signature.is_some_and(|signature| !signature.is_empty()))])?;
    let init = Init::detect();
    let mut status = init.status(name)?;
    if let Some(signature) = signature.filter(|signature| init == Init::SysV && !signature.is_empty()) {
        status.running = services::has_process(signature)?;
    }
    Ok(status)
}

fn mask_of(runtime: bool) -> Mask {
    if runtime { Mask::UntilReboot } else { Mask::Permanent }
}

fn set_masked(job: &Writer, name: &str, mask: Mask, masked: bool) -> Result<()> {
    if Init::detect() == Init::SysV {
        bail!("only systemd can mask a service");
    }
    systemd::set_masked(job.permit(), name, mask, masked)
}
