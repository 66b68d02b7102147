//! The ways in which people and the service manager tell a process to stop or to reload.

use brine_data::{Context, Result};
use tokio::signal::windows::{self, CtrlBreak, CtrlC, CtrlClose};

use super::supervised;
use crate::Signal;

const WATCHING: fn() -> &'static str = || "cannot watch for Ctrl-C";

/// For a daemon.
pub struct Signals(CtrlC, CtrlBreak, CtrlClose);

impl Signals {
    pub fn watch() -> Result<Signals> {
        let watch = || std::io::Result::Ok(Signals(windows::ctrl_c()?, windows::ctrl_break()?, windows::ctrl_close()?));
        watch().context(WATCHING)
    }

    /// It is safe to cancel. A daemon that first waits for this has started.
    pub async fn next(&mut self) -> Signal {
        supervised::report_running();
        tokio::select! {
            _ = self.0.recv() => Signal::Stop,
            _ = self.1.recv() => Signal::Stop,
            _ = self.2.recv() => Signal::Stop,
            () = supervised::STOP.notified() => Signal::Stop,
            () = supervised::RELOAD.notified() => Signal::Reload,
        }
    }
}

/// From now on Ctrl-C ends this future, and not the process.
pub fn interrupt() -> Result<impl Future<Output = ()> + Send> {
    let mut interrupts = windows::ctrl_c().context(WATCHING)?;
    Ok(async move { interrupts.recv().await.unwrap_or_default() })
}

/// The same for every way of ending a command, such as closing its window.
pub fn any_ending() -> Result<impl Future<Output = ()>> {
    let mut signals = Signals::watch()?;
    Ok(async move { _ = signals.next().await })
}
