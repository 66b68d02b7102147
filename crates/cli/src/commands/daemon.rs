//! `brine master`, `brine minion`, `brine api` and the minion's workers.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use brine_config::{Config, Role};
use brine_data::{Map, Result};
use brine_minion::Relay;
use brine_system::owner::{self, Belongings};
use brine_wire::key_folder;
use tracing::level_filters::LevelFilter;

use super::windows_service::ServiceFlags;
use crate::exit::{Ending, Exit};
use crate::flags::{LogLevelFlag, SetupFlags};
use crate::invocation::{Invocation, Refused};
use crate::logging::{self, Log};

const REFUSED: &[Refused] = &[
    (&["-d", "--daemon"], "it stays in the foreground; run it under systemd or another supervisor"),
    (&["-u", "--user"], "start it as that user"),
];

/// The configuration keys that name a daemon's own files.
struct FileKeys {
    log: &'static str,
    pid: &'static str,
}

const USUAL_FILES: FileKeys = FileKeys { log: "log_file", pid: "pidfile" };

/// Run the daemon in the foreground, until SIGTERM or SIGINT
#[derive(clap::Parser)]
pub(super) struct Daemon {
    /// Write the process id to this file instead of the configured one
    #[arg(long, value_name = "FILE")]
    pid_file: Option<PathBuf>,
    /// There is no wrapper process to disable.
    #[arg(long, hide = true)]
    disable_keepalive: bool,
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    log: LogLevelFlag,
}

pub fn master(invocation: &Invocation) -> Ending {
    serve(invocation, "master", Role::Master, USUAL_FILES, brine_master::run)
}

pub fn minion(invocation: &Invocation) -> Ending {
    serve(invocation, "minion", Role::Minion, USUAL_FILES, brine_minion::run)
}

pub fn api(invocation: &Invocation) -> Ending {
    serve(invocation, "api", Role::Master, FileKeys { log: "api_logfile", pid: "api_pidfile" }, brine_master::api::run)
}

pub fn worker() -> Ending {
    brine_system::heap::favour_speed();
    brine_minion::work(start_worker_log)?;
    Ok(Exit::SUCCESS)
}

/// A worker logs as its daemon is configured to, or else to the `call` that it works for.
fn start_worker_log(config: &Config, relay: Option<Relay>) {
    let level = |key| config.get::<String>(key).ok().map(|name| logging::level(&name));
    let console = level("log_level").unwrap_or(LevelFilter::WARN);
    let file = config.get("log_file").ok().map(|path| (path, level("log_level_logfile").unwrap_or(console)));
    match relay {
        Some(Relay { level, sink }) => Log { console: logging::level(&level), file, relay: Some(sink) }.start(),
        None => Log { console, file, relay: None }.start(),
    }
}

type Work = fn(Config) -> Result<()>;

fn serve(invocation: &Invocation, command: &str, role: Role, files: FileKeys, run: Work) -> Ending {
    let flags: Daemon = invocation.parse(REFUSED)?;
    let load = || flags.setup.load(invocation, role, Map::new());
    flags.service.carry_out(invocation.flavor, command, load, |config| start(&flags, config, files, run))?;
    Ok(Exit::SUCCESS)
}

fn start(flags: &Daemon, config: Config, files: FileKeys, run: Work) -> Result<()> {
    let role = config.origin().role;
    let pid_path = flags.pid_file.clone().unwrap_or(config.get(files.pid)?);
    if let (Role::Master, Some(user)) = (role, config.get::<Option<String>>("user")?) {
        owner::restart_as(&user, &belongings(&config, &files, &pid_path)?)?;
    }
    config.check_restrictions()?;
    flags.setup.start_daemon_log(&config, files.log, flags.log.log_level.as_deref())?;
    config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    if role == Role::Minion {
        config.remember_id().unwrap_or_else(|error| tracing::warn!("{error}"));
    }
    let _pid_file =
        PidFile::create(&pid_path).inspect_err(|cause| tracing::warn!("cannot write {}: {cause}", pid_path.display()));
    run(config)
}

fn belongings(config: &Config, files: &FileKeys, pid_path: &Path) -> Result<Belongings> {
    let keys = key_folder(config.pki_dir());
    let folders = [&keys, config.state_dir(), config.cache_dir(), config.sock_dir()].map(Path::to_owned).into();
    Ok(Belongings { folders, files: vec![config.get(files.log)?, config.get("audit_log")?, pid_path.to_owned()] })
}

/// Locked while it stands, so that a second daemon, which is about to fail, leaves the first one's alone.
struct PidFile {
    path: PathBuf,
    _lock: File,
}

impl PidFile {
    fn create(path: &Path) -> io::Result<Option<PidFile>> {
        let path = std::path::absolute(path)?;
        path.parent().map_or(Ok(()), brine_system::portable::create_log_dir)?;
        let mut file = OpenOptions::new().write(true).create(true).truncate(false).open(&path)?;
        if brine_system::lock::try_exclusive(&file).is_err() {
            return Ok(None);
        }
        file.set_len(0)?;
        writeln!(file, "{}", std::process::id())?;
        Ok(Some(PidFile { path, _lock: file }))
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
