//! The ways in which people and service managers tell a process to stop or to reload.

use brine_data::{Context, Result};
use tokio::signal::unix::{self, SignalKind};

use crate::Signal;

fn watch(kind: SignalKind) -> Result<unix::Signal> {
    unix::signal(kind).context(|| "cannot watch for signals")
}

/// For a daemon.
pub struct Signals([unix::Signal; 3]);

impl Signals {
    pub fn watch() -> Result<Signals> {
        Ok(Signals([watch(SignalKind::terminate())?, watch(SignalKind::interrupt())?, watch(SignalKind::hangup())?]))
    }

    /// It is safe to cancel.
    pub async fn next(&mut self) -> Signal {
        let [terminate, interrupt, hangup] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => Signal::Stop,
            _ = interrupt.recv() => Signal::Stop,
            _ = hangup.recv() => Signal::Reload,
        }
    }
}

/// From now on Ctrl-C ends this future, and not the process.
pub fn interrupt() -> Result<impl Future<Output = ()> + Send> {
    let mut interrupts = watch(SignalKind::interrupt())?;
    Ok(async move { interrupts.recv().await.unwrap_or_default() })
}

/// The same for every way of ending a command, such as closing its terminal.
pub fn any_ending() -> Result<impl Future<Output = ()>> {
    let (mut signals, mut quit) = (Signals::watch()?, watch(SignalKind::quit())?);
    Ok(async move {
        tokio::select! {
            _ = signals.next() => {}
            _ = quit.recv() => {}
        }
    })
}
