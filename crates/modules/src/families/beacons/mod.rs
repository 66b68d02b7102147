use crate::Module;

pub(crate) const MODULES: &[Module] = &[];
