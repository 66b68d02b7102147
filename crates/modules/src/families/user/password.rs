//! What `user.present` wants of a shadow entry.

use brine_data::{Arguments, Result, bail};
use brine_system::Permit;
use brine_system::accounts::{Aging, Database, Shadow, crypt};

use super::Given;
use super::shadow::Days;

#[derive(Arguments)]
pub(super) struct Password {
    /// A hash, as `shadow.gen_password` makes them.
    password: Given<String>,
    /// `password` is the password itself.
    #[arg(default)]
    hash_password: bool,
    /// With `False`, a password that has once been set is left alone.
    #[arg(default = true)]
    enforce_password: bool,
    /// Lets the user log in without a password.
    #[arg(default)]
    empty_password: bool,
    /// Locks or unlocks the password.
    password_lock: Option<bool>,
    /// The day of the last password change, in days since 1970.
    date: Given<Days>,
    /// The days that must pass between password changes.
    mindays: Given<Days>,
    /// The days for which a password is valid.
    maxdays: Given<Days>,
    /// The days after which an expired password locks the account.
    inactdays: Given<Days>,
    /// The days of warning before a password expires.
    warndays: Given<Days>,
    /// The day on which the account expires, in days since 1970. -1 means never.
    expire: Given<Days>,
}

impl Password {
    /// Refuses what `apply` would stumble on halfway.
    pub fn check(&self) -> Result<()> {
        if !self.hash_password && self.password.0.as_ref().is_some_and(|hash| hash.contains([':', '\n'])) {
            bail!("password must be a hash, without colons or line breaks; see hash_password");
        }
        Ok(())
    }

    pub fn is_managed(&self) -> bool {
        self.new_user_hash().is_some() || self.password_lock.is_some() || self.aging().next().is_some()
    }

    /// `Some("")` for an empty password.
    pub fn new_user_hash(&self) -> Option<&str> {
        if self.empty_password { Some("") } else { self.password.0.as_deref() }
    }

    /// The names of the arguments that `entry` does not meet.
    pub fn unmet(&self, entry: Option<&Shadow>) -> Vec<&'static str> {
        let mut unmet = Vec::new();
        unmet.extend(self.hash_differs(entry).then_some("password"));
        unmet.extend(self.lock_differs(entry).then_some("password_lock"));
        let differs = |field, days| entry.is_none_or(|entry| entry.days(field) != days);
        unmet.extend(self.aging().filter(|&(_, field, days)| differs(field, days)).map(|(name, ..)| name));
        unmet
    }

    pub fn apply(&self, permit: &Permit, database: &Database, name: &str) -> Result<()> {
        if self.hash_differs(database.shadow(name)?.as_ref()) {
            match self.new_user_hash() {
                None | Some("") => database.delete_password(permit, name)?,
                Some(given) => {
                    let hash = if self.hash_password { crypt::hash(given, "sha512", None)? } else { given.to_owned() };
                    // A locked account must not be open for a moment.
                    let lock = if self.password_lock == Some(true) && !hash.starts_with('!') { "!" } else { "" };
                    database.set_password_hash(permit, name, &format!("{lock}{hash}"))?;
                }
            }
        }
        let entry = database.shadow(name)?;
        match self.password_lock.filter(|_| self.lock_differs(entry.as_ref())) {
            Some(true) => database.lock_password(permit, name)?,
            Some(false) => database.unlock_password(permit, name)?,
            None => {}
        }
        for (_, field, days) in self.aging() {
            if entry.as_ref().is_none_or(|entry| entry.days(field) != days) {
                database.set_aging(permit, name, field, days)?;
            }
        }
        Ok(())
    }

    pub fn aging(&self) -> impl Iterator<Item = (&'static str, Aging, i64)> {
        let fields = [
            ("date", Aging::LastChange, self.date.0),
            ("mindays", Aging::Minimum, self.mindays.0),
            ("maxdays", Aging::Maximum, self.maxdays.0),
            ("inactdays", Aging::Inactive, self.inactdays.0),
            ("warndays", Aging::Warning, self.warndays.0),
            // Trees write 0 for "not set", and to the system it would mean "expired long ago".
            ("expire", Aging::Expiry, self.expire.0.filter(|days| days.0 != 0)),
        ];
        fields.into_iter().filter_map(|(name, field, days)| Some((name, field, days?.0)))
    }

    fn hash_differs(&self, entry: Option<&Shadow>) -> bool {
        let Some(wanted) = self.new_user_hash() else { return false };
        let Some(entry) = entry else { return true };
        let unlocked = entry.hash.trim_start_matches('!');
        let stored = if self.password_lock.is_some() { unlocked } else { &entry.hash };
        if self.empty_password {
            return !stored.is_empty();
        }
        let never_set = entry.is_locked() && unlocked.is_empty();
        let matches =
            if self.hash_password { crypt::verifies(wanted, stored) } else { wanted == stored || wanted == entry.hash };
        !matches && (self.enforce_password || never_set)
    }

    /// An account without a password is not unlocked: that would let anyone in.
    fn lock_differs(&self, entry: Option<&Shadow>) -> bool {
        match self.password_lock {
            Some(true) => entry.is_none_or(|entry| !entry.is_locked()),
            Some(false) => entry.is_some_and(|entry| {
                entry.is_locked() && (self.empty_password || !entry.hash.trim_start_matches('!').is_empty())
            }),
            None => false,
        }
    }
}
