//! Log messages on standard error and in the log file.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use brine_system::portable::{create_log_dir, open_log};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::{Context, SubscriberExt};

use crate::console;

pub struct Log {
    pub console: LevelFilter,
    pub file: Option<(PathBuf, LevelFilter)>,
    /// Takes the place of standard error.
    pub relay: Option<brine_minion::LogSink>,
}

/// One of `brine_config::keys::LOG_LEVELS`.
pub fn level(name: &str) -> LevelFilter {
    match name {
        "quiet" => LevelFilter::OFF,
        "critical" | "error" => LevelFilter::ERROR,
        "info" | "profile" => LevelFilter::INFO,
        "debug" => LevelFilter::DEBUG,
        "trace" | "garbage" | "all" => LevelFilter::TRACE,
        _ => LevelFilter::WARN,
    }
}

impl Log {
    /// A log file that cannot be written draws a warning: it is no reason to leave a host unmanaged.
    pub fn start(mut self) {
        let trouble = self
            .file
            .as_ref()
            .and_then(|(path, _)| create(path).err().map(|cause| format!("cannot log to {}: {cause}", path.display())));
        self.file.take_if(|_| trouble.is_some());
        let most = self.file.as_ref().map_or(self.console, |(_, level)| self.console.max(*level));
        // It fails only if logging has been started already.
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(self).with(most));
        if let Some(trouble) = trouble {
            tracing::warn!("{trouble}");
        }
    }
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = *event.metadata().level();
        let label = if level == Level::WARN { "WARNING" } else { level.as_str() };
        let mut line = format!("[{label:<8}]");
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        if level <= self.console {
            self.relay.as_ref().map_or_else(|| console::note(&line), |relay| relay(&line));
        }
        if let Some((path, _)) = self.file.as_ref().filter(|(_, most)| level <= *most) {
            let now = jiff::ZonedDateTime::now();
            let entry = format!("{} {}\n", now.strftime("%Y-%m-%d %H:%M:%S,%3f"), console::harmless(&line));
            // Opened anew each time, so that rotating the file needs no signal.
            let _ = open_log(path).and_then(|mut file| file.write_all(entry.as_bytes()));
        }
    }
}

fn create(path: &Path) -> io::Result<File> {
    if !path.is_absolute() {
        return Err(io::Error::other("brine logs only to files"));
    }
    path.parent().map_or(Ok(()), create_log_dir)?;
    open_log(path)
}
