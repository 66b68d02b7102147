//! The `shadow` functions.

use std::path::PathBuf;

use brine_data::args::NoEffect;
use brine_data::{FromValue, Map, Result, Value, error, map};
use brine_system::accounts::{Aging, Database, Shadow, crypt};
use jiff::civil::{Date, date};

use super::succeeded;
use crate::{Writer, function};

const AGING_KEYS: [(&str, Aging); 6] = [
    ("lstchg", Aging::LastChange),
    ("min", Aging::Minimum),
    ("max", Aging::Maximum),
    ("warn", Aging::Warning),
    ("inact", Aging::Inactive),
    ("expire", Aging::Expiry),
];

/// A count of days, or a date as the days since 1970.
#[derive(Clone, Copy)]
pub(super) struct Days(pub i64);

impl FromValue for Days {
    fn from_value(value: Value) -> Result<Days> {
        match value.as_str().filter(|text| text.contains('-')).and_then(|text| text.parse::<Date>().ok()) {
            Some(day) => Ok(Days(day.duration_since(date(1970, 1, 1)).as_hours() / 24)),
            None => i64::from_value(value).map(Days).map_err(|_| error!("expected a number of days, or YYYY-MM-DD")),
        }
    }
}

pub(super) fn describe(entry: Option<&Shadow>) -> Map {
    let mut described = map! {
        "name" => entry.map_or("", |entry| &entry.name),
        "passwd" => entry.map_or("", |entry| &entry.hash),
    };
    for (key, field) in AGING_KEYS {
        described.insert(key, entry.map_or(Value::from(""), |entry| entry.days(field).into()));
    }
    described
}

/// A user's password hash and its ageing. For an unknown user every field is empty.
#[function]
fn info(name: String, root: Option<PathBuf>) -> Result<Map> {
    Ok(describe(Database::new(root, false).shadow(&name)?.as_ref()))
}

/// The names in the shadow file, sorted.
#[function]
fn list_users(root: Option<PathBuf>) -> Result<Vec<String>> {
    let mut names: Vec<String> = Database::new(root, false).shadows()?.into_iter().map(|entry| entry.name).collect();
    names.sort();
    Ok(names)
}

/// The hash of an account that has never had a password.
#[function(tracked)]
fn default_hash() -> Result<&'static str> {
    Ok("!")
}

/// Hashes a password for `shadow.set_password` or `user.present`.
#[function]
fn gen_password(
    password: String,
    /// Random unless given.
    crypt_salt: Option<String>,
    /// `sha512`, `sha256` or `md5`.
    #[arg(default = "sha512")]
    algorithm: String,
) -> Result<String> {
    crypt::hash(&password, &algorithm, crypt_salt.as_deref())
}

/// Sets a user's password hash.
#[function]
fn set_password(
    job: &Writer,
    name: String,
    password: String,
    _use_usermod: NoEffect,
    root: Option<PathBuf>,
) -> Result<bool> {
    Ok(succeeded(job, Database::new(root, false).set_password_hash(job.permit(), &name, &password)))
}

/// Lets a user log in without a password.
#[function]
fn del_password(job: &Writer, name: String, root: Option<PathBuf>) -> Result<bool> {
    Ok(succeeded(job, Database::new(root, false).delete_password(job.permit(), &name)))
}

/// Locks a user's password. Keys still work.
#[function]
fn lock_password(job: &Writer, name: String, root: Option<PathBuf>) -> Result<bool> {
    let database = Database::new(root, false);
    let is_locked = database.shadow(&name)?.is_some_and(|entry| entry.is_locked());
    Ok(is_locked || succeeded(job, database.lock_password(job.permit(), &name)))
}

/// Unlocks a user's password.
#[function]
fn unlock_password(job: &Writer, name: String, root: Option<PathBuf>) -> Result<bool> {
    let database = Database::new(root, false);
    let is_open = database.shadow(&name)?.is_some_and(|entry| !entry.is_locked());
    Ok(is_open || succeeded(job, database.unlock_password(job.permit(), &name)))
}

/// Sets the day of the last password change, in days since 1970.
#[function]
fn set_date(job: &Writer, name: String, date: Days, root: Option<PathBuf>) -> Result<bool> {
    Ok(set(job, &name, Aging::LastChange, date, root))
}

/// Sets the day on which the account expires, in days since 1970. -1 means never.
#[function]
fn set_expire(job: &Writer, name: String, expire: Days, root: Option<PathBuf>) -> Result<bool> {
    Ok(set(job, &name, Aging::Expiry, expire, root))
}

/// Sets the days that must pass between password changes.
#[function]
fn set_mindays(job: &Writer, name: String, mindays: Days, root: Option<PathBuf>) -> Result<bool> {
    Ok(set(job, &name, Aging::Minimum, mindays, root))
}

/// Sets the days for which a password is valid.
#[function]
fn set_maxdays(job: &Writer, name: String, maxdays: Days, root: Option<PathBuf>) -> Result<bool> {
    Ok(set(job, &name, Aging::Maximum, maxdays, root))
}

/// Sets the days of warning before a password expires.
#[function]
fn set_warndays(job: &Writer, name: String, warndays: Days, root: Option<PathBuf>) -> Result<bool> {
    Ok(set(job, &name, Aging::Warning, warndays, root))
}

/// Sets the days after which an expired password locks the account.
#[function]
fn set_inactdays(job: &Writer, name: String, inactdays: Days, root: Option<PathBuf>) -> Result<bool> {
    Ok(set(job, &name, Aging::Inactive, inactdays, root))
}

fn set(job: &Writer, name: &str, field: Aging, days: Days, root: Option<PathBuf>) -> bool {
    succeeded(job, Database::new(root, false).set_aging(job.permit(), name, field, days.0))
}
