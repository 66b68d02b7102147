//! `saltutil`: looking after the minion itself.

mod jobs;
mod refresh;
mod runner;
mod sync;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[jobs::MODULE, refresh::MODULE, runner::MODULE, sync::MODULE];
