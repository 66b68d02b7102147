//! A real daemon, and what Linux knows of its memory and processor time.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use brine_data::{Context, Result, error};
use nix::sys::signal::{Signal, kill};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

/// It is killed when it is dropped.
pub struct Daemon(Child);

impl Daemon {
    pub fn start(brine: &Path, role: &str, folder: &Path) -> Result<Daemon> {
        let log = File::create(folder.join("daemon.log")).context(|| "cannot create a log")?;
        let mut command = Command::new(brine);
        command.arg(role).arg("-c").arg(folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        command.spawn().map(Daemon).context(|| format!("cannot start the {role}"))
    }

    /// As a service manager would.
    fn ask_to_stop(&self) -> Result<()> {
        kill(self.pid(), Signal::SIGTERM).context(|| "cannot stop a daemon")
    }

    /// Of all its threads, in user and kernel mode.
    pub fn cpu(&self) -> Result<Duration> {
        let used = clock_getcpuclockid(self.pid()).and_then(|clock| clock.now());
        used.map(Duration::from).context(|| "cannot read a daemon's processor time")
    }

    fn status(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).context(|| "a daemon has gone")?;
        let number = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok());
        number.ok_or_else(|| error!("a daemon has gone"))
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.0.id().cast_signed())
    }
}

/// Their figures are sums.
pub struct Masters(pub Vec<Daemon>);

impl Masters {
    /// All at once, so that minions do not crowd onto the last.
    pub fn stop(self) -> Result<()> {
        self.0.iter().try_for_each(Daemon::ask_to_stop)?;
        self.0.into_iter().try_for_each(|mut master| master.0.wait().map(drop).context(|| "cannot wait for a daemon"))
    }

    pub fn resident_kb(&self) -> Result<f64> {
        self.0.iter().map(|master| master.status("VmRSS:")).sum()
    }

    /// The most since [`Masters::forget_peak`].
    pub fn peak_kb(&self) -> Result<f64> {
        self.0.iter().map(|master| master.status("VmHWM:")).sum()
    }

    pub fn forget_peak(&self) -> Result<()> {
        let forget = |master: &Daemon| fs::write(format!("/proc/{}/clear_refs", master.pid()), "5");
        self.0.iter().try_for_each(forget).context(|| "cannot reset the peak of memory")
    }

    pub fn cpu(&self) -> Result<Duration> {
        self.0.iter().map(Daemon::cpu).sum()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
