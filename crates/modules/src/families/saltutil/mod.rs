//! `saltutil`: looking after the minion itself.

mod jobs;
mod refresh;
mod sync;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[jobs::MODULE, refresh::MODULE, sync::MODULE];
