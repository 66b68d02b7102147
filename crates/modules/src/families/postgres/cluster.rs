//! The clusters of Debian's PostgreSQL packages.

use brine_data::{Arguments, Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::process::{Command, operand};

use crate::families::cmd::cannot_look;
use crate::families::user::{Given, succeeded};
use crate::{Plan, Reader, Writer, function, state};

#[derive(Arguments)]
struct Cluster {
    /// PostgreSQL's major version.
    version: String,
    #[arg(default = "main")]
    name: String,
}

#[derive(Arguments)]
struct Layout {
    port: Given<u16>,
    locale: Given<String>,
    encoding: Given<String>,
    datadir: Given<String>,
    #[arg(default)]
    allow_group_access: bool,
    #[arg(default)]
    data_checksums: bool,
    /// In megabytes.
    wal_segsize: Given<String>,
}

/// Makes a cluster with `pg_createcluster`. The port and the directory of one that exists cannot change.
#[state]
fn present(job: &Reader, #[arg(flatten)] cluster: Cluster, #[arg(flatten)] layout: Layout) -> Result<Plan> {
    let label = cluster.label();
    let found = match listing() {
        Ok(mut clusters) => clusters.remove(&label),
        Err(cause) => return cannot_look(job, None, cause),
    };
    let Some(found) = found else {
        let plan = Plan::change(format!("Cluster {label} would be created"), Map::new(), move |job| {
            cluster.create(job, &layout)?;
            Ok(Outcome::changed(format!("Cluster {label} was created"), map! { label => "Present" }))
        });
        return Ok(plan.foreseeing(Foreseen::Anything));
    };
    let datadir = layout.datadir.0.as_deref().map(|folder| folder.trim_end_matches('/'));
    for (key, wanted) in [("port", Value::from(layout.port.0)), ("datadir", datadir.into())] {
        if let Some(current) = found.get(key).filter(|current| !wanted.is_null() && **current != wanted) {
            bail!("the {key} of the cluster {label} is {current}, and cannot be changed to {wanted}");
        }
    }
    Ok(Plan::unchanged(format!("Cluster {label} is present")))
}

/// Stops a cluster, and removes it with its data.
#[state]
fn absent(job: &Reader, #[arg(flatten)] cluster: Cluster) -> Result<Plan> {
    let label = cluster.label();
    match listing() {
        Ok(clusters) if clusters.contains_key(&label) => {}
        Ok(_) => return Ok(Plan::unchanged(format!("Cluster {label} is absent"))),
        Err(cause) => return cannot_look(job, None, cause),
    }
    Ok(Plan::change(format!("Cluster {label} would be removed"), Map::new(), move |job| {
        cluster.remove(job, true)?;
        Ok(Outcome::changed(format!("Cluster {label} was removed"), map! { cluster.name => "Absent" }))
    }))
}

/// The clusters as `version/name`, or with `verbose` a mapping to their details.
#[function]
fn cluster_list(#[arg(default)] verbose: bool) -> Result<Value> {
    let clusters = listing()?;
    Ok(if verbose { clusters.into() } else { clusters.keys().collect() })
}

/// Whether a cluster exists.
#[function]
fn cluster_exists(#[arg(flatten)] cluster: Cluster) -> Result<bool> {
    Ok(listing()?.contains_key(&cluster.label()))
}

/// Makes a cluster.
#[function]
fn cluster_create(job: &Writer, #[arg(flatten)] cluster: Cluster, #[arg(flatten)] layout: Layout) -> Result<bool> {
    Ok(succeeded(job, cluster.create(job, &layout)))
}

/// Removes a cluster with its data. One that runs needs `stop`.
#[function]
fn cluster_remove(job: &Writer, #[arg(flatten)] cluster: Cluster, #[arg(default)] stop: bool) -> Result<bool> {
    Ok(succeeded(job, cluster.remove(job, stop)))
}

impl Cluster {
    fn label(&self) -> String {
        format!("{}/{}", self.version, self.name)
    }

    fn operands(&self) -> Result<[&str; 2]> {
        Ok([operand("version", &self.version)?, operand("cluster name", &self.name)?])
    }

    fn create(&self, job: &Writer, layout: &Layout) -> Result<()> {
        let create = (Command::new("pg_createcluster").option("--port", layout.port.0.map(|port| port.to_string())))
            .option("--locale", layout.locale.0.as_ref())
            .option("--encoding", layout.encoding.0.as_ref())
            .option("--datadir", layout.datadir.0.as_ref())
            .args(self.operands()?)
            .arg("--")
            .arg_if(layout.allow_group_access, "--allow-group-access")
            .arg_if(layout.data_checksums, "--data-checksums")
            .option("--wal-segsize", layout.wal_segsize.0.as_ref());
        // A new cluster takes its locale from the environment.
        Command { keep_locale: true, ..create.cwd("/") }.run(job.permit())?.success().map(drop)
    }

    fn remove(&self, job: &Writer, stop: bool) -> Result<()> {
        let remove = Command::new("pg_dropcluster").arg_if(stop, "--stop").args(self.operands()?);
        remove.cwd("/").run(job.permit())?.success().map(drop)
    }
}

fn listing() -> Result<Map> {
    let cluster = |line: &str| {
        let [version, name, port, status, user, datadir, log, ..] = Vec::from_iter(line.split_whitespace())[..] else {
            return None;
        };
        let port = port.parse::<u16>().ok();
        let details = map! { "port" => port, "status" => status, "user" => user, "datadir" => datadir, "log" => log };
        Some((format!("{version}/{name}"), details))
    };
    Ok(Command::new("pg_lsclusters").arg("--no-header").query()?.success()?.lines().filter_map(cluster).collect())
}
