//! Talking to a server through `psql`. Statements go through a pipe and the login through the environment, so that
//! neither shows in the list of processes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_data::{Arguments, FromValue, Map, Result, Value, bail, error, map};
use brine_render::Table;
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::process::{Command, which};

use super::sql::{self, Row};
use crate::families::user::Given;
use crate::{Plan, Reader, Writer};

/// How the functions name a server.
#[derive(Arguments)]
pub(super) struct Login {
    /// The role to connect as.
    user: Given<String>,
    host: Given<String>,
    port: Given<String>,
    /// The database to connect to.
    maintenance_db: Given<String>,
    password: Given<String>,
    /// The system user that runs `psql`. For a local server it is `postgres` by default.
    runas: Given<String>,
}

/// How the states name a server.
#[derive(Arguments)]
pub(super) struct StateLogin {
    /// The system user that runs `psql`. For a local server it is `postgres` by default.
    user: Given<String>,
    /// The role to connect as.
    db_user: Given<String>,
    db_password: Given<String>,
    db_host: Given<String>,
    db_port: Given<String>,
    /// The database to connect to.
    maintenance_db: Given<String>,
}

#[derive(Clone)]
pub(super) struct Server {
    psql: Command,
    database: String,
}

impl Login {
    /// What is not given comes from the settings `postgres.user`, `.host`, `.port`, `.pass` and `.maintenance_db`.
    pub fn server(self, job: &Reader) -> Result<Server> {
        let or_setting = |given: Given<String>, key| given.0.map_or_else(|| setting(job, key), |given| Ok(Some(given)));
        let host = or_setting(self.host, "host")?;
        let is_local = host.as_ref().is_none_or(|host| host.starts_with('/'));
        let login = [
            ("PGUSER", or_setting(self.user, "user")?),
            ("PGHOST", host),
            ("PGPORT", or_setting(self.port, "port")?),
            ("PGPASSWORD", or_setting(self.password, "pass")?),
        ];
        let psql = program(job, "psql")?
            .args(["--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1"])
            // Otherwise an error quotes the statement, and any password in it.
            .arg("--set=VERBOSITY=terse")
            .envs([("PGCLIENTENCODING", "UTF8"), ("PGDATESTYLE", "ISO, MDY")])
            .envs(login.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .user(self.runas.0.or_else(|| is_local.then(|| "postgres".to_owned())));
        let database = or_setting(self.maintenance_db, "maintenance_db")?;
        Ok(Server { psql, database: database.unwrap_or_else(|| "postgres".to_owned()) })
    }
}

impl StateLogin {
    pub fn server(self, job: &Reader) -> Result<Server> {
        let StateLogin { user, db_user, db_password, db_host, db_port, maintenance_db } = self;
        Login { user: db_user, host: db_host, port: db_port, maintenance_db, password: db_password, runas: user }
            .server(job)
    }
}

impl Server {
    pub fn in_database(&self, database: &str) -> Server {
        Server { psql: self.psql.clone(), database: database.to_owned() }
    }

    /// The rows of a query that only reads.
    pub fn rows(&self, query: &str) -> Result<Vec<Row>> {
        Ok(sql::rows(&self.psql(&copying(query))?.query()?.success()?))
    }

    pub fn row(&self, query: &str) -> Result<Option<Row>> {
        Ok(self.rows(query)?.into_iter().next())
    }

    /// The rows of a query that may also write.
    pub fn rows_of_change(&self, job: &Writer, query: &str) -> Result<Vec<Row>> {
        let script = format!("START TRANSACTION READ WRITE;\n{}\nCOMMIT;", copying(query));
        Ok(sql::rows(&self.psql(&script)?.run(job.permit())?.success()?))
    }

    /// Runs the statements in turn, up to the first that fails.
    pub fn execute(&self, job: &Writer, statements: &[String]) -> Result<()> {
        let script: String = statements.iter().map(|statement| format!("{statement};\n")).collect();
        self.psql(&script)?.run(job.permit())?.success().map(drop)
    }

    pub fn execute_batches(&self, job: &Writer, batches: &[Batch]) -> Result<()> {
        batches.iter().try_for_each(|Batch { database, statements }| {
            self.in_database(database.as_ref().unwrap_or(&self.database)).execute(job, statements)
        })
    }

    /// Plans a state from a look at the server. In a dry run, a server or database that an earlier state would bring
    /// about cannot be looked at yet.
    pub fn plan<T>(
        &self,
        job: &Reader,
        subject: &str,
        look: impl FnOnce(&Server) -> Result<T>,
        decide: impl FnOnce(T) -> Result<Option<Work>>,
    ) -> Result<Plan> {
        let found = match look(self) {
            Err(error) if job.host().foresees(&Foreseen::Database(self.database.clone())) => {
                let comment = format!("{subject} may change: the database {} is not there yet", self.database);
                return Ok(Plan::change(comment, Map::new(), |_| Err(error)));
            }
            found => found?,
        };
        let Some(Work { verb, batches, changes, is_forecast }) = decide(found)? else {
            return Ok(Plan::unchanged(format!("{subject} is as wanted")));
        };
        let server = self.clone();
        let forecast = if is_forecast { changes.clone() } else { Map::new() };
        let done = format!("{subject} was {verb}");
        Ok(Plan::change(format!("{subject} would be {verb}"), forecast, move |job| {
            server.execute_batches(job, &batches)?;
            Ok(Outcome::changed(done, changes))
        }))
    }

    /// The plan of a state that removes `name`, which exists if `query` has a row.
    pub fn plan_removal(&self, job: &Reader, kind: &str, name: &str, query: &str, drop: Vec<String>) -> Result<Plan> {
        self.plan(
            job,
            &format!("{kind} {name}"),
            |server| server.row(query),
            |found| Ok(found.map(|_| Work::new("removed", drop, name, "Absent"))),
        )
    }

    fn psql(&self, script: &str) -> Result<Command> {
        // psql would drop the rest of the line, closing quote included.
        if script.contains('\0') {
            bail!("PostgreSQL takes no text with a NUL character in it");
        }
        Ok(self.psql.clone().env("PGDATABASE", &self.database).stdin(script))
    }
}

/// Statements for one session.
pub(super) struct Batch {
    /// If it is not the server's usual one.
    pub database: Option<String>,
    pub statements: Vec<String>,
}

/// What a state has to do.
pub(super) struct Work {
    verb: &'static str,
    batches: Vec<Batch>,
    changes: Map,
    /// A dry run shows the changes too.
    pub is_forecast: bool,
}

impl Work {
    pub fn new(verb: &'static str, statements: Vec<String>, name: &str, change: impl Into<Value>) -> Work {
        Work::in_batches(verb, vec![Batch { database: None, statements }], name, change)
    }

    pub fn in_batches(verb: &'static str, batches: Vec<Batch>, name: &str, change: impl Into<Value>) -> Work {
        Work { verb, batches, changes: map! { name => change.into() }, is_forecast: false }
    }
}

/// One of PostgreSQL's programs, from `postgres.bins_dir` or the search path, limited to `postgres.timeout` seconds.
pub(super) fn program(job: &Reader, name: &str) -> Result<Command> {
    let in_folder = setting::<PathBuf>(job, "bins_dir")?.map(|folder| folder.join(name));
    let found = in_folder.filter(|path| path.is_file()).or_else(|| which(name));
    if found.is_none() && !job.host().foresees(&Foreseen::Anything) {
        return Err(error!("{name} was not found").with_hint("install it, or set postgres.bins_dir to its directory"));
    }
    let timeout = setting::<Duration>(job, "timeout")?.filter(|limit| !limit.is_zero());
    let command = Command::new(found.as_deref().unwrap_or(Path::new(name))).cwd("/");
    Ok(Command { clean_env: true, timeout, ..command }.envs(std::env::var_os("PATH").map(|path| ("PATH", path))))
}

fn setting<T: FromValue>(job: &Reader, name: &str) -> Result<Option<T>> {
    let key = format!("postgres.{name}");
    for table in [Table::Options, Table::Grains, Table::Pillar] {
        if let Some(value) = job.entry(table, &key)? {
            return Ok(Given::from_value(value).map_err(|error| error.within(&key))?.0);
        }
    }
    Ok(None)
}

fn copying(query: &str) -> String {
    format!("COPY ({}\n) TO STDOUT WITH CSV HEADER;", query.trim().trim_end_matches(';'))
}
