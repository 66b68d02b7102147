//! `user` and `shadow`: accounts and their passwords.

mod functions;
mod gecos;
mod membership;
mod password;
mod present;
mod shadow;

use brine_data::args::ParamKind;
use brine_data::{FromValue, Map, Result, Value, map};
use brine_state::Outcome;
use brine_system::accounts::{Database, User};

use crate::{Module, Plan, Reader, state};
use gecos::Gecos;

pub(crate) const MODULES: &[Module] = &[
    Module {
        name: "user",
        functions: &[
            functions::INFO,
            functions::GETENT,
            functions::LIST_USERS,
            functions::LIST_GROUPS,
            functions::PRIMARY_GROUP,
            functions::ADD,
            functions::DELETE,
            functions::RENAME,
            functions::CHUID,
            functions::CHGID,
            functions::CHSHELL,
            functions::CHHOME,
            functions::CHGROUPS,
            functions::CHFULLNAME,
            functions::CHROOMNUMBER,
            functions::CHWORKPHONE,
            functions::CHHOMEPHONE,
            functions::CHOTHER,
        ],
        states: &[present::PRESENT, ABSENT],
    },
    Module {
        name: "shadow",
        functions: &[
            shadow::INFO,
            shadow::LIST_USERS,
            shadow::DEFAULT_HASH,
            shadow::GEN_PASSWORD,
            shadow::SET_PASSWORD,
            shadow::DEL_PASSWORD,
            shadow::LOCK_PASSWORD,
            shadow::UNLOCK_PASSWORD,
            shadow::SET_DATE,
            shadow::SET_EXPIRE,
            shadow::SET_MINDAYS,
            shadow::SET_MAXDAYS,
            shadow::SET_WARNDAYS,
            shadow::SET_INACTDAYS,
        ],
        states: &[],
    },
];

/// Removes a user.
#[state]
fn absent(
    job: &Reader,
    name: String,
    /// Removes the home directory and the mail too.
    #[arg(default)]
    purge: bool,
    /// Removes the user even while logged in.
    #[arg(default)]
    force: bool,
    /// Minds only `/etc/passwd`, and uses `luserdel`.
    #[arg(default)]
    local: bool,
) -> Result<Plan> {
    let database = Database::new(None, local);
    let Some(user) = database.user(job.host(), &name)? else {
        return Ok(Plan::unchanged(format!("There is no user {name}")));
    };
    Ok(Plan::change(format!("User {name} would be removed"), Map::new(), move |job| {
        let groups = database.group_names(job.host(), &user)?;
        let removal = database.remove_user(job.permit(), &name, purge, force);
        let mut changes = Map::new();
        for group in groups {
            if database.group(job.host(), &group)?.is_none() {
                changes.insert(format!("{group} group"), "removed");
            }
        }
        if database.user(job.host(), &name)?.is_none() {
            changes.insert(&name, "removed");
        }
        Ok(concluded(removal, format!("User {name} was removed"), changes))
    }))
}

/// The outcome of work in several steps, which keeps the changes made before one of them failed.
pub(crate) fn concluded(work: Result<()>, comment: String, changes: Map) -> Outcome {
    match work {
        Ok(()) => Outcome::changed(comment, changes),
        Err(error) => Outcome::failed(error).with_changes(changes),
    }
}

/// For functions that answer `False` when they fail. The cause becomes a warning, and the job fails.
pub(crate) fn succeeded(job: &Reader, work: Result<()>) -> bool {
    let Err(error) = work else { return true };
    job.warn(error);
    job.set_retcode(1);
    false
}

/// An argument that templates leave unset by writing nothing, `''` or `False`.
#[derive(Clone, Debug)]
pub(crate) struct Given<T>(pub Option<T>);

impl<T: FromValue> FromValue for Given<T> {
    const PARAM_KIND: ParamKind = ParamKind::Optional("None");

    fn from_value(value: Value) -> Result<Self> {
        let is_set = value.is_truthy() || value == Value::Int(0);
        Ok(Given(is_set.then(|| T::from_value(value)).transpose()?))
    }

    fn when_absent() -> Option<Self> {
        Some(Given(None))
    }
}

fn describe(job: &Reader, database: &Database, user: &User) -> Result<Map> {
    let mut described = map! {
        "gid" => user.gid,
        "groups" => database.group_names(job.host(), user)?,
        "home" => &user.home,
        "name" => &user.name,
        "passwd" => &user.passwd,
        "shell" => &user.shell,
        "uid" => user.uid,
    };
    described.extend(Gecos::describe(&user.gecos));
    Ok(described)
}
