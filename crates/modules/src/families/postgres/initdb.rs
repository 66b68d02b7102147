//! Making a data directory.

use std::path::{Path, PathBuf};

use brine_data::{Arguments, Map, Result, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::process::Script;

use super::server::program;
use crate::families::user::{Given, succeeded};
use crate::{Plan, Reader, Writer, function, state};

#[derive(Arguments)]
struct Directory {
    name: PathBuf,
    /// The name of the superuser role. By default that of `runas`.
    user: Given<String>,
    /// The superuser's password.
    password: Given<String>,
    /// How local connections prove who they are.
    #[arg(default = "password")]
    auth: String,
    #[arg(default = "UTF8")]
    encoding: String,
    locale: Given<String>,
    /// The system user that owns the directory.
    #[arg(default = "postgres")]
    runas: String,
    /// Where the write-ahead log goes.
    waldir: Given<String>,
    #[arg(default)]
    checksums: bool,
}

/// Runs `initdb`, unless the directory holds a cluster already.
#[state]
fn present(_job: &Reader, #[arg(flatten)] directory: Directory) -> Result<Plan> {
    let name = directory.name.display().to_string();
    if is_initialised(&directory.name) {
        return Ok(Plan::unchanged(format!("{name} holds a cluster")));
    }
    let plan = Plan::change(format!("A cluster would be made in {name}"), Map::new(), move |job| {
        directory.initialise(job)?;
        Ok(Outcome::changed(format!("A cluster was made in {name}"), map! { name => "Present" }))
    });
    Ok(plan.foreseeing(Foreseen::Anything))
}

/// Whether a directory holds a cluster.
#[function]
fn datadir_exists(name: PathBuf) -> Result<bool> {
    Ok(is_initialised(&name))
}

/// Runs `initdb`. It is `False` if the directory holds a cluster already.
#[function]
fn datadir_init(job: &Writer, #[arg(flatten)] directory: Directory) -> Result<bool> {
    Ok(!is_initialised(&directory.name) && succeeded(job, directory.initialise(job)))
}

impl Directory {
    fn initialise(&self, job: &Writer) -> Result<()> {
        let private = |password: &String| Script::new(password.as_bytes(), "", None, Some(&self.runas));
        let password_file = self.password.0.as_ref().map(private).transpose()?;
        let initdb = program(job, "initdb")?
            .option("--pgdata", Some(&self.name))
            .args(["--username", self.user.0.as_ref().unwrap_or(&self.runas)])
            .args(["--auth", &self.auth, "--encoding", &self.encoding])
            .option("--locale", self.locale.0.as_ref())
            .option("--waldir", self.waldir.0.as_ref())
            .option("--pwfile", password_file.as_ref().map(Script::path))
            .arg_if(self.checksums, "--data-checksums");
        initdb.user(Some(self.runas.clone())).run(job.permit())?.success().map(drop)
    }
}

fn is_initialised(directory: &Path) -> bool {
    directory.join("PG_VERSION").is_file()
}
