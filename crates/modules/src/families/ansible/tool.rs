//! Starting Ansible's programs, and handing them values.

use std::ffi::OsString;
use std::path::PathBuf;

use brine_data::yaml::{self, Flow, KeyOrder};
use brine_data::{Context, Map, Result, Value, bail, error, json};
use brine_system::private::{self, Durability};
use brine_system::process::{Command, Output, environment, which};
use tempfile::TempDir;

use crate::Reader;

const CALLBACK: &str = include_str!("brine_report.py");
/// Where Ansible looks when the variable is not set.
const USUAL_CALLBACKS: &str = "~/.ansible/plugins/callback:/usr/share/ansible/plugins/callback";

pub(super) fn program(job: &Reader, name: &str) -> Result<Command> {
    if job.scope().runas.is_some() {
        bail!("brine does not support 'runas' with Ansible; a playbook can use 'become'");
    }
    let path = which(name).ok_or_else(|| {
        error!("ansible-core is not installed on this minion: there is no {name} on its PATH")
            .with_hint("install the package ansible-core, with the system's package manager or with pip")
    })?;
    // Ansible refuses to start in a locale that is not UTF-8.
    let command = Command { keep_locale: true, ..Command::new(path) }.env("LC_ALL", "C.UTF-8");
    Ok(command.envs([
        ("ANSIBLE_DEPRECATION_WARNINGS", "0"),
        ("ANSIBLE_RETRY_FILES_ENABLED", "0"),
        ("ANSIBLE_LOCALHOST_WARNING", "0"),
        ("ANSIBLE_INVENTORY_UNPARSED_WARNING", "0"),
        ("ANSIBLE_NOCOLOR", "1"),
    ]))
}

/// A mapping in YAML, on which Ansible evaluates no template. The tag is on the whole, since on a single text it
/// would have `"0644"` read as a number.
pub(super) fn as_data(values: &Map) -> Result<String> {
    let style = yaml::Style { flow: Flow::Always, keys: KeyOrder::Kept, ascii_only: true, ..yaml::Style::default() };
    Ok(format!("!unsafe {}", yaml::write(&values.clone().into(), style)?))
}

/// A private folder for what one run of `ansible-playbook` reads and reports.
pub(super) struct Workspace(TempDir);

pub(super) struct Ran {
    pub output: Output,
    /// `None` if no play was started.
    pub report: Option<Value>,
}

impl Workspace {
    pub fn new() -> Result<Workspace> {
        tempfile::Builder::new().prefix("brine-").tempdir().map(Workspace).context(|| "cannot make a temporary folder")
    }

    /// Everything lies one level down, in a folder of mode 0700.
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("run").join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        private::write(&self.path(name), text.as_bytes(), Durability::Cached).map(|()| self.path(name))
    }

    /// The caller sees to it that a run which may change the host has a permit.
    pub fn run(self, command: Command, start: impl FnOnce(&Command) -> Result<Output>) -> Result<Ran> {
        self.write("brine_report.py", CALLBACK)?;
        let mut callbacks = OsString::from(self.path(""));
        callbacks.push(":");
        callbacks.push(environment::get("ANSIBLE_CALLBACK_PLUGINS").unwrap_or(USUAL_CALLBACKS.into()));
        let command = command.env("ANSIBLE_CALLBACK_PLUGINS", callbacks).env("ANSIBLE_STDOUT_CALLBACK", "brine_report");
        let output = start(&command)?;
        let written = std::fs::read_to_string(self.path("report.json")).ok();
        Ok(Ran { output, report: written.map(|text| json::parse("Ansible's report", &text)).transpose()? })
    }
}
