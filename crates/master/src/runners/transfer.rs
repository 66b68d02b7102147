//! Copying the job store to a file and back.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};

use brine_data::{Arguments, Context, Result, Value, bail, map};
use brine_store::archive::{self, Counts};
use brine_system::private;

use super::{Run, Runner, runner};

pub(super) const RUNNERS: &[Runner] = &[
    runner!("jobs.export", export, "Writes all jobs and returns to a new file."),
    runner!("jobs.import", import, "Adds the jobs of such a file that the store lacks. None of them is run."),
];

#[derive(Arguments)]
struct Archive {
    /// An absolute path on the master.
    path: PathBuf,
}

fn export(run: &Run, Archive { path }: Archive) -> Result<Value> {
    check(run, &path)?;
    let file = private::create_new(&path)?;
    let exported = archive::export(&*run.master.store, BufWriter::new(&file));
    let synced = exported.and_then(|counts| file.sync_all().map(|()| counts).context(|| "cannot write the file"));
    synced.map(describe).inspect_err(|_| drop(std::fs::remove_file(&path)))
}

fn import(run: &Run, Archive { path }: Archive) -> Result<Value> {
    check(run, &path)?;
    let file = File::open(&path).context(|| format!("cannot read {}", path.display()))?;
    archive::import(&*run.master.store, BufReader::new(file))
        .map(describe)
        .map_err(|error| error.within(path.display()))
}

fn check(run: &Run, path: &Path) -> Result<()> {
    if !run.grant.subject().by_owner {
        bail!("only the master's owner may have it open files");
    } else if !path.is_absolute() {
        bail!("the path must be absolute, since it is the daemon that opens it");
    }
    Ok(())
}

fn describe(Counts { jobs, outcomes }: Counts) -> Value {
    map! { "jobs" => jobs, "returns" => outcomes }.into()
}
