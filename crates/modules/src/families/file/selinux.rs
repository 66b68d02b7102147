//! SELinux labels: the `selinux` argument of states, and the functions.

use std::path::Path;

use brine_data::args::{self, Strictness};
use brine_data::{Args, Arguments, FromValue, Map, Result, Value, error, map};
use brine_system::settings::labels::{self, Label};

use super::paths;
use crate::{Reader, Writer, function};

#[derive(Clone, Debug, Default)]
pub(crate) struct WantedLabel(Label);

#[derive(Arguments)]
pub(super) struct Parts {
    seuser: Option<String>,
    serole: Option<String>,
    setype: Option<String>,
    serange: Option<String>,
}

fn label(parts: [Option<String>; 4]) -> Label {
    Label(parts.map(|part| part.filter(|part| !part.is_empty())))
}

impl FromValue for WantedLabel {
    fn from_value(value: Value) -> Result<WantedLabel> {
        if !value.is_truthy() {
            return Ok(WantedLabel::default());
        }
        let parts: Parts = args::bind(Args::named(Map::from_value(value)?), Strictness::Refuse, &drop)?;
        Ok(parts.into())
    }
}

impl From<Parts> for WantedLabel {
    fn from(parts: Parts) -> WantedLabel {
        WantedLabel(label([parts.seuser, parts.serole, parts.setype, parts.serange]))
    }
}

impl WantedLabel {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entry for `changes`, if the file's label differs.
    pub fn changes(&self, path: &Path) -> Result<Option<(&'static str, Map)>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let (current, mut old, mut new) = (labels::get(path)?, Vec::new(), Vec::new());
        for ((title, wanted), current) in ["User", "Role", "Type", "Range"].iter().zip(&self.0.0).zip(&current.0) {
            if let Some(wanted) = wanted.as_ref().filter(|_| wanted != current) {
                old.extend(current.iter().map(|current| format!("{title}: {current}")));
                new.push(format!("{title}: {wanted}"));
            }
        }
        Ok((!new.is_empty()).then(|| ("selinux", map! { "Old" => old.join(" "), "New" => new.join(" ") })))
    }

    /// Labels the file, and returns what [`WantedLabel::changes`] did before.
    pub fn apply(&self, job: &Writer, path: &Path) -> Result<Option<(&'static str, Map)>> {
        let Some(changes) = self.changes(path)? else { return Ok(None) };
        let label = labels::set(job.permit(), path, &self.0)?;
        if labels::can_persist() {
            labels::persist(job.permit(), path, &label)?;
        } else {
            job.warn(error!("a relabelling will undo the label of {}: semanage is not installed", path.display()));
        }
        Ok(Some(changes))
    }
}

/// A file's SELinux label, or a sentence if it has none.
#[function]
fn get_selinux_context(job: &Reader, path: String) -> Result<String> {
    let label = labels::get(&paths::expand(job, &path)?)?;
    Ok(if label.is_empty() { format!("{path} has no SELinux label") } else { label.to_string() })
}

/// Sets parts of a file's SELinux label and gives the whole of it, or False if no part is given.
#[function]
fn set_selinux_context(
    job: &Writer,
    path: String,
    user: Option<String>,
    role: Option<String>,
    r#type: Option<String>,
    range: Option<String>,
    /// Enter the label in the policy too, with `semanage`.
    #[arg(default)]
    persist: bool,
) -> Result<Value> {
    let (path, wanted) = (paths::expand(job, &path)?, label([user, role, r#type, range]));
    if wanted.is_empty() {
        return Ok(false.into());
    }
    let label = labels::set(job.permit(), &path, &wanted)?;
    if persist {
        labels::persist(job.permit(), &path, &label)?;
    }
    Ok(label.to_string().into())
}

/// Gives a path the SELinux label that the policy has for it.
#[function]
fn restorecon(job: &Writer, path: String, #[arg(default)] recursive: bool) -> Result<bool> {
    labels::restore(job.permit(), &paths::expand(job, &path)?, recursive)
}
