//! `saltutil`: looking after the minion itself.

mod refresh;
mod sync;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[refresh::MODULE, sync::MODULE];
