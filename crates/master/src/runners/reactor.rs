use super::Runner;

pub(super) const RUNNERS: &[Runner] = &[];
