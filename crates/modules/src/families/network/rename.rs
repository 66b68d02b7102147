//! Renaming the host.

use brine_data::Result;
use brine_system::settings::hostname;

use crate::{Module, Writer, function};

pub(super) const MODULE: Module = Module { name: "network", functions: &[MOD_HOSTNAME], states: &[] };

/// Renames the host now, for later boots, and in `/etc/hosts`.
#[function]
fn mod_hostname(job: &Writer, hostname: String) -> Result<bool> {
    hostname::set(job.permit(), &hostname).map(|()| true)
}
