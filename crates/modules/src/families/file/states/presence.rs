//! States about whether a path is there at all.

use brine_data::{Result, Value, bail, error, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::fs::{self, Attributes, Kind, Links, Node};

use crate::families::file::paths;
use crate::families::file::wanted::{Mode, Wanted};
use crate::{Plan, Reader, state};

/// Removes a file, a link (not what it leads to) or a whole directory.
#[state(lenient)]
fn absent(job: &Reader, name: String) -> Result<Plan> {
    let path = paths::entry(job, &name)?;
    if path.file_name().is_none() || paths::normalize(&path).parent().is_none() {
        bail!("refusing to remove '{name}'");
    }
    if fs::status(&path, Links::Keep)?.is_none() {
        return Ok(Plan::unchanged(format!("{name} is not present")));
    }
    let changes = map! { "removed" => paths::expand(job, &name)? };
    let removal = Foreseen::Removal(path.clone());
    let plan = Plan::change(format!("{name} would be removed"), changes.clone(), move |job| {
        fs::remove(job.permit(), &path)?;
        Ok(Outcome::changed(format!("Removed {name}"), changes))
    });
    Ok(plan.foreseeing(removal))
}

/// Fails unless the path exists. It changes nothing.
#[state(lenient)]
fn exists(job: &Reader, name: String) -> Result<Plan> {
    let path = paths::expand(job, &name)?;
    match fs::status(&path, Links::Follow)? {
        Some(_) => Ok(Plan::unchanged(format!("{name} exists"))),
        None => paths::awaiting(job, &path),
    }
}

/// Fails if the path exists. It changes nothing.
#[state(lenient)]
fn missing(job: &Reader, name: String) -> Result<Plan> {
    let path = paths::expand(job, &name)?;
    if fs::status(&path, Links::Follow)?.is_some() {
        return paths::unless_removed(job, &path, error!("{name} exists"));
    }
    Ok(Plan::unchanged(format!("{name} is missing")))
}

/// Creates an empty file, or sets the times of one that exists, to now unless they are given.
#[state]
fn touch(
    job: &Reader,
    name: String,
    /// In seconds since 1970, as is `mtime`.
    atime: Option<f64>,
    mtime: Option<f64>,
    #[arg(default)] makedirs: bool,
) -> Result<Plan> {
    let path = paths::absolute(job, &name)?;
    let found = fs::status(&path, Links::Follow)?;
    let changes = map! { if found.is_some() { "touched" } else { "new" } => &path };
    let foreseen = Foreseen::File(path.clone());
    let plan = Plan::change(format!("{name} would be touched"), changes.clone(), move |job| {
        if found.is_none() {
            paths::provide_parent(job, &path, makedirs, Attributes::default())?;
            fs::open_to_append(job.permit(), &path)?;
        }
        fs::set_times(job.permit(), &path, atime, mtime)?;
        Ok(Outcome::changed(format!("Touched {name}"), changes))
    });
    Ok(plan.foreseeing(foreseen))
}

fn node_of(kind: &str, major: u32, minor: u32) -> Result<(Node, Kind)> {
    match kind {
        "p" => Ok((Node::Fifo, Kind::Fifo)),
        "c" => Ok((Node::Character(major, minor), Kind::Character)),
        "b" => Ok((Node::Block(major, minor), Kind::Block)),
        _ => bail!("'ntype' is p for a pipe, c for a character device or b for a block device"),
    }
}

#[derive(brine_data::Arguments)]
pub(crate) struct Special {
    pub name: String,
    /// `p` for a named pipe, `c` for a character device or `b` for a block device.
    ntype: String,
    #[arg(default = 0)]
    major: u32,
    #[arg(default = 0)]
    minor: u32,
    user: Option<Value>,
    group: Option<Value>,
    #[arg(default = "0600")]
    mode: Mode,
}

/// Keeps a named pipe or a device node, with its owner and mode.
#[state]
fn mknod(job: &Reader, #[arg(flatten)] state: Special) -> Result<Plan> {
    plan_node(job, state)
}

pub(crate) fn plan_node(job: &Reader, state: Special) -> Result<Plan> {
    let Special { name, ntype, major, minor, user, group, mode } = state;
    let (path, (node, kind)) = (paths::absolute(job, &name)?, node_of(&ntype, major, minor)?);
    let wanted = Wanted::new(job, user, group, Some(mode))?;
    let found = fs::status(&path, Links::Follow)?;
    let changes = match found {
        None => map! { "new" => format!("{name} created") },
        Some(found) if found.kind != kind => bail!("{name} exists and is another kind of file"),
        Some(found) if kind != Kind::Fifo && found.numbers != (major, minor) => {
            bail!("{name} exists with the numbers {}, {}", found.numbers.0, found.numbers.1)
        }
        Some(found) => wanted.differences(&found),
    };
    if changes.is_empty() {
        return Ok(Plan::unchanged(format!("{name} is in the correct state")));
    }
    let forecast = if found.is_some() {
        changes.clone()
    } else {
        map! {}
    };
    Ok(Plan::change(wanted.forecast(job, format!("{name} would be set up")), forecast, move |job| {
        match found {
            None => fs::make_node(job.permit(), &path, node, wanted.attributes()?)?,
            Some(_) => fs::set_attributes(job.permit(), &path, wanted.attributes()?, Links::Follow)?,
        }
        Ok(Outcome::changed(format!("Set up {name}"), changes))
    }))
}
