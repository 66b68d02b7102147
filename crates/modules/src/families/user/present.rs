//! `user.present`

use std::path::{Path, PathBuf};

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, error};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::accounts::{self, Database, NewUser, User, UserChange};
use brine_system::fs::{self, Attributes, Links};
use brine_system::process::operand;

use super::gecos::Gecos;
use super::membership::{Membership, WantedGroups, required_group};
use super::password::Password;
use super::{Given, concluded, describe, shadow};
use crate::{Plan, Reader, Writer, state};

/// What Salt shows in place of a hash, and so what tools that read `changes` look for.
const HIDDEN: &str = "XXX-REDACTED-XXX";

#[derive(Arguments)]
struct Wanted {
    name: String,
    uid: Given<u32>,
    /// The primary group, by name or number.
    gid: Given<String>,
    /// Whether the primary group is one of the user's own name. Without it the system's setting decides.
    usergroup: Option<bool>,
    #[arg(flatten)]
    membership: Membership,
    home: Given<String>,
    /// Makes the home directory if it is missing.
    #[arg(default = true)]
    createhome: bool,
    /// Moves the contents along when `home` changes.
    #[arg(default)]
    persist_home: bool,
    #[arg(flatten)]
    password: Password,
    shell: Given<String>,
    /// With `False`, another user may have the same `uid`.
    #[arg(default = true)]
    unique: bool,
    /// Takes a new user's id from the range for services.
    #[arg(default)]
    system: bool,
    #[arg(flatten)]
    gecos: Gecos,
    /// Keeps a new user out of the lastlog and faillog files.
    #[arg(default)]
    nologinit: bool,
    /// Lets `uid` change for an existing user. Files outside the home directory keep the old id.
    #[arg(default)]
    allow_uid_change: bool,
    /// Lets the primary group change for an existing user.
    #[arg(default)]
    allow_gid_change: bool,
    /// Minds only `/etc/passwd`, and uses `luseradd`.
    #[arg(default)]
    local: bool,
    _loginclass: NoEffect,
    _win_homedrive: NoEffect,
    _win_profile: NoEffect,
    _win_logonscript: NoEffect,
    _win_description: NoEffect,
}

/// Makes sure that a user exists, with the given attributes. Those that are not given are left alone.
#[state]
fn present(job: &Reader, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    operand("user name", &wanted.name)?;
    wanted.password.check()?;
    let groups = wanted.membership.resolve(job)?;
    match wanted.database().user(job.host(), &wanted.name)? {
        None => plan_creation(job, wanted, &groups),
        Some(user) => plan_update(job, wanted, &groups, user),
    }
}

fn plan_creation(job: &Reader, wanted: Wanted, groups: &WantedGroups) -> Result<Plan> {
    let mut new = NewUser {
        name: wanted.name.clone(),
        uid: wanted.uid.0,
        group: wanted.gid.0.clone(),
        own_group: wanted.usergroup,
        groups: groups.names(),
        home: wanted.home.0.clone(),
        create_home: wanted.createhome,
        shell: wanted.shell.0.clone(),
        gecos: wanted.gecos.laid_over("")?,
        system: wanted.system,
        shared_uid: !wanted.unique,
        skip_login_records: wanted.nologinit,
    };
    if let Some(group) = &new.group {
        required_group(job, group)?;
    }
    settle_groups(job, &wanted.database(), &mut new)?;

    let mut foreseen = vec![Foreseen::User(new.name.clone())];
    foreseen.extend(new.uid.map(|uid| Foreseen::User(uid.to_string())));
    if new.group.is_none() && new.own_group != Some(false) {
        foreseen.push(Foreseen::Group(new.name.clone()));
    }
    if new.create_home {
        let home = new.home.as_ref().map_or_else(|| Path::new("/home").join(&new.name), PathBuf::from);
        foreseen.push(Foreseen::Directory(home));
    }
    let comment = format!("User {} would be created", new.name);
    let plan = Plan::change(comment, Map::new(), move |job| create(job, &wanted, &new));
    Ok(foreseen.into_iter().fold(plan, Plan::foreseeing))
}

/// Makes an existing group of the user's name the primary one where that is meant, as `useradd` would refuse to make
/// a second. A user whose only group is the primary one is not also listed as its member.
pub(super) fn settle_groups(job: &Reader, database: &Database, new: &mut NewUser) -> Result<()> {
    let is_listed = new.groups.contains(&new.name) && database.has_user_groups()?;
    if new.group.is_none()
        && (is_listed || new.own_group == Some(true))
        && database.group(job.host(), &new.name)?.is_some()
    {
        new.group = Some(new.name.clone());
    }
    if let ([only], Some(primary)) = (new.groups.as_slice(), &new.group) {
        let only_id = database.group(job.host(), only)?.map(|group| group.gid.to_string());
        if only == primary || only_id.as_ref() == Some(primary) {
            new.groups.clear();
        }
    }
    Ok(())
}

fn create(job: &Writer, wanted: &Wanted, new: &NewUser) -> Result<Outcome> {
    let database = wanted.database();
    database.add_user(job.permit(), new)?;
    let mut changes = describe(job, &database, &database.existing_user(job.host(), &new.name)?)?;
    if !new.create_home {
        changes.insert("home", "");
    }
    let work = wanted.password.apply(job.permit(), &database, &new.name);
    if work.is_ok() {
        if let Some(hash) = wanted.password.new_user_hash() {
            changes.insert("password", if hash.is_empty() { "" } else { HIDDEN });
        }
        for (argument, _, days) in wanted.password.aging().filter(|&(name, _, days)| days != 0 || name == "date") {
            changes.insert(argument, days);
        }
    }
    Ok(concluded(work, format!("User {} was created", new.name), changes))
}

fn plan_update(job: &Reader, wanted: Wanted, groups: &WantedGroups, user: User) -> Result<Plan> {
    let change = wanted.change(job, groups, &user)?;
    let home = wanted.home.0.as_ref().map_or_else(|| user.home.clone(), PathBuf::from);
    let lacks_home = wanted.createhome && home.is_absolute() && fs::status(&home, Links::Follow)?.is_none();

    let attributes = [
        ("uid", change.as_ref().is_some_and(|change| change.uid.is_some())),
        ("gid", change.as_ref().is_some_and(|change| change.group.is_some())),
        ("groups", change.as_ref().is_some_and(|change| change.groups.is_some())),
        ("home", lacks_home || home != user.home),
        ("shell", change.as_ref().is_some_and(|change| change.shell.is_some())),
        ("name and contact fields", change.as_ref().is_some_and(|change| change.gecos.is_some())),
    ];
    let mut unmet: Vec<&str> = attributes.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name).collect();
    if wanted.password.is_managed() {
        unmet.extend(wanted.password.unmet(wanted.database().shadow(&user.name)?.as_ref()));
    }
    if unmet.is_empty() {
        return Ok(Plan::unchanged(format!("User {} is as wanted", user.name)));
    }
    let comment = format!("User {} would be updated: {}", user.name, unmet.join(", "));
    let missing_home = lacks_home.then(|| home.clone());
    let plan = Plan::change(comment, Map::new(), move |job| update(job, &wanted, change, missing_home));
    Ok(if lacks_home { plan.foreseeing(Foreseen::Directory(home)) } else { plan })
}

fn update(job: &Writer, wanted: &Wanted, change: Option<UserChange>, missing_home: Option<PathBuf>) -> Result<Outcome> {
    let (database, name) = (wanted.database(), &wanted.name);
    let before = wanted.snapshot(job)?;
    let mut changes = Map::new();
    let mut work = || {
        if let Some(change) = &change {
            database.change_user(job.permit(), name, change)?;
        }
        if let Some(home) = &missing_home {
            create_home(job, home, &database.existing_user(job.host(), name)?)?;
            changes.insert("home", home);
        }
        if wanted.password.is_managed() { wanted.password.apply(job.permit(), &database, name) } else { Ok(()) }
    };
    let mut work = work();
    for (key, value) in wanted.snapshot(job)? {
        if before.get(&key) != Some(&value) {
            let shown = if key.as_str() == Some("passwd") { Value::from(HIDDEN) } else { value };
            changes.insert(key, shown);
        }
    }
    if work.is_ok() && changes.is_empty() {
        work =
            Err(error!("usermod left the user {name} as it was").with_hint("a directory service may own the account"));
    }
    Ok(concluded(work, format!("User {name} was updated"), changes))
}

fn create_home(job: &Writer, home: &Path, user: &User) -> Result<()> {
    if let Some(parent) = home.parent() {
        fs::create_dirs(job.permit(), parent, Attributes::default())?;
    }
    fs::create_dirs(job.permit(), home, Attributes { uid: Some(user.uid), gid: Some(user.gid), mode: Some(0o755) })
}

impl Wanted {
    fn database(&self) -> Database {
        Database::new(None, self.local)
    }

    /// What `usermod` has to do, if anything.
    fn change(&self, job: &Reader, groups: &WantedGroups, user: &User) -> Result<Option<UserChange>> {
        let uid = self.uid.0.filter(|uid| *uid != user.uid);
        if let Some(uid) = uid.filter(|_| !self.allow_uid_change) {
            bail!("the user {} has the uid {}, not {uid}; allow_uid_change permits the change", user.name, user.uid);
        }
        let has_namesake = self.usergroup == Some(true) && accounts::group_named(job.host(), &user.name)?.is_some();
        let group = self.gid.0.as_ref().or(has_namesake.then_some(&user.name));
        let primary = match group {
            Some(group) if *group != user.gid.to_string() => required_group(job, group)?,
            _ => Some(user.gid),
        };
        let group = group.filter(|_| primary != Some(user.gid));
        if let Some(group) = group.filter(|_| !self.allow_gid_change) {
            bail!("the user {} has the gid {}, not {group}; allow_gid_change permits the change", user.name, user.gid);
        }
        let nothing = UserChange {
            shared_uid: !self.unique,
            keep_groups: !groups.exclusive,
            move_home: self.persist_home,
            ..UserChange::default()
        };
        let change = UserChange {
            uid,
            group: group.cloned(),
            groups: groups.change(job, user, primary.unwrap_or(user.gid))?,
            home: self.home.0.clone().filter(|home| Path::new(home) != user.home),
            shell: self.shell.0.clone().filter(|shell| Path::new(shell) != user.shell),
            gecos: self.gecos.laid_over(&user.gecos)?,
            ..nothing.clone()
        };
        Ok((change != nothing).then_some(change))
    }

    fn snapshot(&self, job: &Reader) -> Result<Map> {
        let database = self.database();
        let mut snapshot = describe(job, &database, &database.existing_user(job.host(), &self.name)?)?;
        if self.password.is_managed() {
            snapshot.extend(shadow::describe(database.shadow(&self.name)?.as_ref()));
        }
        Ok(snapshot)
    }
}
