//! The systemd units of a system that is not running, below its root folder.

use std::collections::BTreeSet;
use std::path::Path;

use brine_data::{Result, bail};

use super::systemd::{self, Mask, unit};
use super::{Action, Selection, Status, service};
use crate::Permit;
use crate::process::Command;

pub struct Image<'a>(pub &'a Path);

impl Image<'_> {
    pub fn status(&self, name: &str) -> Result<Status> {
        let state = self.file_state(name)?;
        Ok(Status { available: !matches!(state.as_str(), "" | "not-found"), ..systemd::at_boot(&state) })
    }

    pub fn list(&self, selection: Selection) -> Result<BTreeSet<String>> {
        systemd::select(self.systemctl("list-unit-files"), selection)
    }

    pub fn perform(&self, permit: &Permit, action: Action, name: &str) -> Result<()> {
        if !matches!(action, Action::Enable | Action::Disable) {
            bail!("cannot {} {name} below a 'root': nothing runs there", action.verb());
        }
        self.systemctl(action.verb()).arg(unit(service(name)?)).run(permit)?.success().map(drop)
    }

    pub fn is_masked(&self, name: &str, mask: Mask) -> Result<bool> {
        Ok(self.file_state(name)? == if mask == Mask::Permanent { "masked" } else { "masked-runtime" })
    }

    pub fn set_masked(&self, permit: &Permit, name: &str, mask: Mask, masked: bool) -> Result<()> {
        let command = self.systemctl(if masked { "mask" } else { "unmask" });
        command
            .arg_if(mask == Mask::UntilReboot, "--runtime")
            .arg(unit(service(name)?))
            .run(permit)?
            .success()
            .map(drop)
    }

    fn file_state(&self, name: &str) -> Result<String> {
        let printed = self.systemctl("is-enabled").arg(unit(service(name)?)).query()?.text();
        Ok(printed.lines().last().unwrap_or_default().to_owned())
    }

    fn systemctl(&self, verb: &str) -> Command {
        systemd::systemctl(verb).arg("--root").arg(self.0)
    }
}
