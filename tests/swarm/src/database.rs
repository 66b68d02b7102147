//! The PostgreSQL server that several masters share.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use brine_data::{Context, Result, bail};
use tempfile::TempDir;

const TOOL: &str = include_str!("../../tools/postgres");
/// The unit of the times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

/// It is stopped when it is dropped.
pub struct Database {
    folder: TempDir,
    pub url: String,
}

impl Database {
    pub fn start() -> Result<Database> {
        let folder = tempfile::Builder::new().prefix("swarm-postgres-").tempdir().context(|| "cannot make a folder")?;
        let mut database = Database { folder, url: String::new() };
        database.url = database.tool("start")?;
        Ok(database)
    }

    /// Of all its processes, those that have ended included.
    pub fn cpu(&self) -> Result<Duration> {
        let lock = fs::read_to_string(self.folder.path().join("data/postmaster.pid"));
        let lock = lock.context(|| "the database has gone")?;
        let server = lock.lines().next().unwrap_or_default();
        let ticks = |process: fs::DirEntry| {
            let stat = fs::read_to_string(process.path().join("stat")).ok()?;
            let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
            let (parent, times) = (*fields.get(1)?, fields.get(11..15)?);
            let is_its_own = parent == server || process.file_name() == server;
            is_its_own.then(|| times.iter().filter_map(|time| time.parse::<u32>().ok()).sum::<u32>())
        };
        let processes = fs::read_dir("/proc").context(|| "cannot list processes")?;
        Ok(TICK * processes.flatten().filter_map(ticks).sum())
    }

    fn tool(&self, verb: &str) -> Result<String> {
        let mut command = Command::new("bash");
        command.args(["-c", TOOL, "postgres", verb]).arg(self.folder.path()).stdin(Stdio::null());
        let output = command.output().context(|| "cannot run bash")?;
        if !output.status.success() {
            bail!("cannot {verb} PostgreSQL: {}", String::from_utf8_lossy(&output.stderr));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = self.tool("kill");
    }
}
