//! The owner and mode that a state asks for.

use std::fmt;

use brine_data::{Error, FromValue, Map, Result, Value, error};
use brine_system::fs::{self, Attributes, Status};
use brine_system::{Foreseen, WINDOWS, accounts, not_on_windows};

use crate::Reader;
use crate::platform::refuse_on_windows;

/// Permission bits, written in octal digits whether YAML took them for a number or for text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mode(pub u32);

impl Mode {
    /// For the directories made on the way to a file of this mode: whoever may use the file may enter them.
    pub fn for_parents(self) -> Mode {
        let entering = [0o700, 0o070, 0o007].into_iter().filter(|class| self.0 & class != 0).map(|class| class & 0o111);
        Mode(self.0 & 0o777 | entering.sum::<u32>())
    }
}

impl FromValue for Mode {
    fn from_value(value: Value) -> Result<Mode> {
        if WINDOWS {
            return Err(not_on_windows("a mode"));
        }
        let text = String::from_value(value)?;
        let digits = text.trim().trim_matches(['"', '\'']);
        let bits = u32::from_str_radix(digits.strip_prefix("0o").unwrap_or(digits), 8).ok();
        bits.filter(|bits| *bits <= 0o7777).map(Mode).ok_or_else(|| error!("expected an octal mode such as 644"))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Value {
        mode.to_string().into()
    }
}

/// A mode, or `keep` for the source's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ModeChoice {
    #[default]
    Any,
    Keep,
    Exactly(Mode),
}

impl ModeChoice {
    pub fn given(self) -> Option<Mode> {
        if let ModeChoice::Exactly(mode) = self { Some(mode) } else { None }
    }
}

impl FromValue for ModeChoice {
    fn from_value(value: Value) -> Result<ModeChoice> {
        match value.as_str() {
            Some(word) if !WINDOWS && word.eq_ignore_ascii_case("keep") => Ok(ModeChoice::Keep),
            // What a template leaves of an unset variable.
            Some("" | "None") => Ok(ModeChoice::Any),
            _ => Mode::from_value(value).map(ModeChoice::Exactly),
        }
    }
}

/// A user or a group as it was given, by name or number, and its id if it exists.
#[derive(Clone, Debug)]
struct Account {
    given: Value,
    id: Option<u32>,
}

impl Account {
    fn find(
        kind: &str,
        given: Option<Value>,
        by_name: impl Fn(&str) -> Result<Option<u32>>,
    ) -> Result<Option<Account>> {
        let Some(given) = given.filter(|given| given.is_truthy() || *given == Value::Int(0)) else { return Ok(None) };
        refuse_on_windows([(kind, true)])?;
        let id = match &given {
            Value::Str(name) => by_name(name)?.or_else(|| name.parse().ok()),
            number => Some(u32::from_value(number.clone()).map_err(|error| error.within("user or group"))?),
        };
        Ok(Some(Account { given, id }))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Wanted {
    user: Option<Account>,
    group: Option<Account>,
    pub mode: Option<Mode>,
}

impl Wanted {
    /// An unknown account is not an error yet: in a dry run, an earlier state may be about to create it.
    pub fn new(job: &Reader, user: Option<Value>, group: Option<Value>, mode: Option<Mode>) -> Result<Wanted> {
        let user =
            Account::find("user", user, |name| Ok(accounts::user_named(job.host(), name)?.map(|user| user.uid)))?;
        let group =
            Account::find("group", group, |name| Ok(accounts::group_named(job.host(), name)?.map(|group| group.gid)))?;
        Ok(Wanted { user, group, mode })
    }

    /// Without a user, this process's; without a group, the user's own.
    pub fn completed(mut self, job: &Reader) -> Result<Wanted> {
        let own = fs::own_attributes();
        let named = |id: Option<u32>, name: fn(&Reader, u32) -> Result<Value>| -> Result<Option<Account>> {
            id.map(|id| Ok(Account { given: name(job, id)?, id: Some(id) })).transpose()
        };
        if self.user.is_none() {
            self.user = named(own.uid, user_name)?;
        }
        if let (None, Some(uid)) = (&self.group, self.user.as_ref().and_then(|user| user.id)) {
            let primary = accounts::user_with_id(job.host(), uid)?.map(|user| user.gid);
            self.group = named(primary.or(own.gid), group_name)?;
        }
        Ok(self)
    }

    pub fn with_mode(&self, mode: Option<Mode>) -> Wanted {
        Wanted { mode, ..self.clone() }
    }

    /// With only the parts that `keeps` names: `user`, `group` and `mode`.
    pub fn limited_to(&self, keeps: impl Fn(&str) -> bool) -> Wanted {
        Wanted {
            user: self.user.clone().filter(|_| keeps("user")),
            group: self.group.clone().filter(|_| keeps("group")),
            mode: self.mode.filter(|_| keeps("mode")),
        }
    }

    pub fn user(&self) -> Value {
        self.user.as_ref().map(|user| &user.given).into()
    }

    pub fn group(&self) -> Value {
        self.group.as_ref().map(|group| &group.given).into()
    }

    /// An error if an account does not exist.
    pub fn attributes(&self) -> Result<Attributes> {
        let id = |account: &Option<Account>, kind: &str| match account {
            Some(Account { given, id: None }) => Err(unknown(kind, given)),
            known => Ok(known.as_ref().and_then(|account| account.id)),
        };
        Ok(Attributes {
            uid: id(&self.user, "user")?,
            gid: id(&self.group, "group")?,
            mode: self.mode.map(|mode| mode.0),
        })
    }

    /// An error if an account does not exist and no earlier state of a dry run would have created it.
    pub fn check_accounts(&self, job: &Reader) -> Result<()> {
        let missing = |account: &Option<Account>| {
            account.as_ref().filter(|account| account.id.is_none()).map(|account| account.given.to_string())
        };
        let foreseen = |effect: Foreseen| job.host().foresees(&effect);
        if let Some(user) = missing(&self.user).filter(|user| !foreseen(Foreseen::User(user.clone()))) {
            return Err(unknown("user", &user));
        }
        // A new user usually brings a group of the same name.
        let coming =
            |group: &String| foreseen(Foreseen::Group(group.clone())) || foreseen(Foreseen::User(group.clone()));
        missing(&self.group).filter(|group| !coming(group)).map_or(Ok(()), |group| Err(unknown("group", &group)))
    }

    /// A dry run's `comment`, with what stands in the way. As in Salt that does not fail the dry run.
    pub fn forecast(&self, job: &Reader, comment: String) -> String {
        match self.check_accounts(job) {
            Ok(()) => comment,
            Err(obstacle) => format!("{comment}, but {obstacle}"),
        }
    }

    /// The `user`, `group` and `mode` that would have to change.
    pub fn differences(&self, status: &Status) -> Map {
        let mut changes = Map::new();
        for (key, account, current) in [("user", &self.user, status.uid), ("group", &self.group, status.gid)] {
            if let Some(account) = account.as_ref().filter(|account| account.id != Some(current)) {
                changes.insert(key, &account.given);
            }
        }
        if let Some(mode) = self.mode.filter(|mode| mode.0 != status.mode && !status.is_link() && !WINDOWS) {
            changes.insert("mode", mode);
        }
        changes
    }

    /// What to report for a file just made: how it differs from one of this process's with `first_mode`.
    pub fn departures(&self, made: &Status, first_mode: u32) -> Map {
        let own = fs::own_attributes();
        let plain = Status { uid: own.uid.unwrap_or(0), gid: own.gid.unwrap_or(0), mode: first_mode, ..*made };
        self.with_mode(Some(Mode(made.mode))).differences(&plain)
    }
}

fn unknown(kind: &str, name: &dyn fmt::Display) -> Error {
    error!("the {kind} '{name}' does not exist")
}

/// The user's name, or the number if it has none.
pub(crate) fn user_name(job: &Reader, uid: u32) -> Result<Value> {
    if WINDOWS {
        return Err(not_on_windows("a file's user"));
    }
    Ok(accounts::user_with_id(job.host(), uid)?.map_or(uid.into(), |user| user.name.into()))
}

/// The group's name, or the number if it has none.
pub(crate) fn group_name(job: &Reader, gid: u32) -> Result<Value> {
    if WINDOWS {
        return Err(not_on_windows("a file's group"));
    }
    Ok(accounts::group_with_id(job.host(), gid)?.map_or(gid.into(), |group| group.name.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_are_read_as_octal_digits() {
        for given in [Value::from(2750), "02750".into(), "0o2750".into(), "'2750'".into()] {
            assert_eq!(Mode::from_value(given).unwrap(), Mode(0o2750));
        }
        for given in [Value::from(688), "rwx".into(), 17777.into(), true.into()] {
            assert!(Mode::from_value(given).is_err());
        }
        assert_eq!(Mode(0o4640).for_parents(), Mode(0o750));
    }
}
