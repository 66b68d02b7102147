//! Whether the calendar is right. Jobs are delivered whatever it says, but schedules, tokens, certificates and logs
//! go by it.

use std::time::{Duration, SystemTime};

use brine_config::Config;
use brine_data::error;
use brine_system::process::Command;
use brine_system::services::systemd;
use brine_wire::key_folder;
use brine_wire::time::in_words;

use super::report::Findings;

const TOPIC: &str = "clock";
const TOLERANCE: Duration = Duration::from_secs(5);
const FIX: &str = match brine_system::WINDOWS {
    true => "keep the time with NTP, for example with 'w32tm /resync'",
    false => "keep the time with NTP, for example with 'timedatectl set-ntp true'",
};

pub fn examine(config: &Config, findings: &mut Findings) {
    let key = key_folder(config.pki_dir()).join(config.origin().role.name()).with_extension("pem");
    let made = key.metadata().and_then(|key| key.modified()).ok();
    if let Some(lead) =
        made.and_then(|made| made.duration_since(SystemTime::now()).ok()).filter(|lead| *lead > TOLERANCE)
    {
        let error = error!("the clock has gone back: {} was made {} from now", key.display(), in_words(lead));
        return findings.warning(TOPIC, error.with_hint(FIX));
    }
    match is_synchronised() {
        Some(true) => findings.fine(TOPIC, "it follows a time server"),
        Some(false) => findings.warning(TOPIC, error!("it follows no time server").with_hint(FIX)),
        None => findings.fine(TOPIC, "no sign that it has gone back; this host cannot say if it follows a time server"),
    }
}

pub fn compare(master: &str, seconds_ahead: f64, findings: &mut Findings) {
    compare_with(&format!("the master at {master}"), seconds_ahead, findings);
}

pub fn compare_with(other: &str, seconds_ahead: f64, findings: &mut Findings) {
    let apart = Duration::try_from_secs_f64(seconds_ahead.abs()).unwrap_or(Duration::MAX);
    if apart <= TOLERANCE {
        return findings.fine(TOPIC, format!("within {} of {other}", in_words(TOLERANCE)));
    }
    let side = if seconds_ahead > 0.0 { "ahead of" } else { "behind" };
    let error = error!("this host is {} {side} {other}", in_words(apart));
    findings.warning(TOPIC, error.with_hint(format!("on both hosts, {FIX}")));
}

fn is_synchronised() -> Option<bool> {
    let ask = Command::new("timedatectl").args(["show", "--property=NTPSynchronized", "--value"]).timeout(TOLERANCE);
    let answer = systemd::is_booted().then(|| ask.query().ok()?.success().ok())??;
    Some(answer.trim() == "yes")
}
