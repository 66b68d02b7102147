//! The database that several masters share.

use brine_config::Config;
use brine_data::{ErrorKind, error};
use brine_master::cluster::{self, trees};
use brine_system::owner;
use brine_wire::time::calendar_micros;

use super::clock;
use super::report::Findings;

const TOPIC: &str = "database";

pub fn examine(config: &Config, findings: &mut Findings) {
    let Some(database) = findings.pass("config", cluster::database(config)).flatten() else { return };
    let is_open = |file: &&std::path::Path| owner::of(file).is_some_and(|found| found.mode & 0o004 != 0);
    if let Some(file) = config.store_file().filter(|_| database.has_password_in_url()).filter(is_open) {
        let error = error!("any user can read the database's password in {}", file.display());
        findings.warning("permissions", error.with_hint("move it to a private file, and name that as password_file"));
    }
    let checkup = database.checkup().map_err(|error| match (error.hint(), error.kind()) {
        (Some(_), _) => error,
        (None, ErrorKind::Unavailable) => error.with_hint("start PostgreSQL, and check the host and port in 'store'"),
        (None, _) => error.with_hint("check the URL in 'store', and the server's pg_hba.conf"),
    });
    let Some(checkup) = findings.pass(TOPIC, checkup) else { return };
    let seconds_ahead = calendar_micros().saturating_sub(checkup.server_time) as f64 / 1e6;
    let (server, masters) = (checkup.server_version, checkup.masters);
    match &masters {
        Some(masters) => findings.fine(TOPIC, format!("PostgreSQL {server} answers; masters: {}", masters.len())),
        None => findings.fine(TOPIC, format!("PostgreSQL {server} answers; a master will set up its tables")),
    }
    let differing = trees::differing(&masters.unwrap_or_default());
    if !differing.is_empty() {
        let error = error!("the masters' trees differ in {}", differing.join(" and "));
        findings.warning(TOPIC, error.with_hint("give all the same files; 'brine run manage.masters' compares them"));
    }
    clock::compare_with("the database", seconds_ahead, findings);
}
