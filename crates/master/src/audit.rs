//! The record of who ran what: a line of JSON each, which outlasts the job store.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_data::{Context, Map, Result, Value, json, map};
use brine_engine::Call;
use brine_system::{accounts, private};
use brine_wire::time::{calendar_micros, stamp};
use parking_lot::Mutex;

/// At this size the file takes the place of the one before it, `<name>.1`.
const LARGEST_FILE: u64 = 256 << 20;
const LONGEST_TEXT: usize = 2000;
const MOST_REFUSALS_A_MINUTE: usize = 30;

pub struct Audit {
    path: PathBuf,
    /// When the present minute began, and the refusals in it.
    refusals: Mutex<(Instant, usize)>,
}

impl Audit {
    pub fn new(config: &Config) -> Audit {
        Audit { path: config.get("audit_log").unwrap_or_default(), refusals: Mutex::new((Instant::now(), 0)) }
    }

    /// A record that cannot be written is an error in the log, and no reason to leave a fleet unmanaged.
    pub fn note(&self, user: &str, event: &str, details: Map) {
        let mut record = map! { "time" => stamp(calendar_micros()), "user" => user, "event" => event };
        record.extend(details);
        let style = json::Style { indent: None, sort_keys: false, ascii_only: true };
        if let Err(error) = self.append(&(json::write(&record.into(), style) + "\n")) {
            tracing::error!("the audit log misses a record: {error}");
        }
    }

    /// Any local user can be refused as often as they like, and must not flush the log that way.
    pub fn refusal(&self, user: &str, details: Map) {
        crate::metrics::COUNTERS.refusals.add();
        let mut refusals = self.refusals.lock();
        if refusals.0.elapsed() >= Duration::from_secs(60) {
            *refusals = (Instant::now(), 0);
        }
        refusals.1 += 1;
        if refusals.1 <= MOST_REFUSALS_A_MINUTE {
            self.note(user, "refused", details.iter().map(|(key, value)| (key, shortened(value))).collect());
        }
    }

    fn append(&self, line: &str) -> Result<()> {
        let writing = || format!("cannot write {}", self.path.display());
        if self.path.metadata().is_ok_and(|metadata| metadata.len() >= LARGEST_FILE) {
            // A master with a user of its own may not rename there. A long file is better than a lost record.
            let _ = std::fs::rename(&self.path, self.path.with_added_extension("1"));
        }
        private::open_log(&self.path)?.write_all(line.as_bytes()).context(writing)
    }
}

/// Named arguments are given by name alone: `pillar=` and `password=` are where secrets usually travel.
pub fn calls(calls: &[Call]) -> Value {
    let describe = |call: &Call| {
        map! {
            "fun" => shortened(&call.function.as_str().into()),
            "arg" => shortened(&call.args.positional.clone().into()),
            "kwarg" => shortened(&call.args.named.keys().collect()),
        }
    };
    calls.iter().map(describe).collect()
}

pub fn shortened(value: &Value) -> Value {
    let text = value.to_string();
    if text.len() <= LONGEST_TEXT {
        value.clone()
    } else {
        format!("{}...", &text[..text.floor_char_boundary(LONGEST_TEXT)]).into()
    }
}

/// Who is running this command.
pub fn operator() -> String {
    std::env::var("SUDO_USER").map_or_else(|_| accounts::current_user_name(), |name| format!("sudo_{name}"))
}
