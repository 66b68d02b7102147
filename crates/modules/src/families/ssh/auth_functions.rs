//! The functions for `authorized_keys`.

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Arguments, FromValue, Map, Result, Value, map};
use brine_system::accounts;

use super::authorized::{Authorized, Standing, body_of};
use super::key::Fingerprinter;
use super::key_file::KeyFile;
use crate::{Reader, Writer, function};

#[derive(Arguments)]
pub(super) struct Place {
    /// The file, relative to the user's home. `%u` and `%h` stand for the user and the home.
    #[arg(default = ".ssh/authorized_keys")]
    config: String,
}

impl Place {
    pub fn open(&self, job: &Reader, user: &str) -> Result<KeyFile> {
        KeyFile::of_named(job, user, &self.config)
    }

    /// A user who does not exist has no keys.
    pub fn open_if_any(&self, job: &Reader, user: &str) -> Result<KeyFile> {
        accounts::user_named(job.host(), user)?.map_or(Ok(KeyFile::default()), |user| KeyFile::of(user, &self.config))
    }
}

/// The keys that let a user in. For a list of users, or for none, those of each.
#[function]
fn auth_keys(
    job: &Reader,
    #[arg(default)] user: Value,
    #[arg(flatten)] place: Place,
    fingerprint_hash_type: Fingerprinter,
) -> Result<Map> {
    let describe = |file: KeyFile| -> Map {
        let describe = |key: Authorized| {
            let details = map! {
                "enc" => &key.kind,
                "comment" => &key.comment,
                "options" => key.option_list(),
                "fingerprint" => fingerprint_hash_type.of(&key.body),
            };
            (key.body, details)
        };
        file.authorized().map(describe).collect()
    };
    if user.is_truthy() && user.as_list().is_none() {
        return Ok(describe(place.open_if_any(job, &String::from_value(user)?)?));
    }
    let mut found = Map::new();
    for user in super::users(job, &OneOrMany::from_value(user)?.0)? {
        let (name, file) = (user.name.clone(), KeyFile::of(user, &place.config)?);
        if file.path.is_file() {
            found.insert(name, describe(file));
        }
    }
    Ok(found)
}

/// What `ssh.set_auth_key` would do: `add`, `update`, or nothing since it `exists`.
#[function]
fn check_key(
    job: &Reader,
    user: String,
    key: String,
    enc: String,
    comment: Option<String>,
    options: OneOrMany<String>,
    #[arg(flatten)] place: Place,
    _cache_keys: NoEffect,
    _fingerprint_hash_type: NoEffect,
) -> Result<&'static str> {
    let key = Authorized::given(&key, &enc, &comment.unwrap_or_default(), &options.0)?;
    Ok(forecast(place.open_if_any(job, &user)?.standing(&key)))
}

/// `ssh.check_key` for each key of a source.
#[function]
fn check_key_file(
    job: &Reader,
    user: String,
    source: String,
    #[arg(flatten)] place: Place,
    saltenv: Option<String>,
    _fingerprint_hash_type: NoEffect,
) -> Result<Map> {
    let file = place.open_if_any(job, &user)?;
    let keys = Authorized::from_source(job, &source, saltenv, &[])?;
    Ok(keys.iter().map(|key| (&key.body, forecast(file.standing(key)))).collect())
}

/// Lets a key in, and returns `new`, `replace` or `no change`.
#[function]
fn set_auth_key(
    job: &Writer,
    user: String,
    key: String,
    #[arg(default = "ssh-rsa")] enc: String,
    comment: Option<String>,
    options: OneOrMany<String>,
    #[arg(flatten)] place: Place,
    _cache_keys: NoEffect,
    _fingerprint_hash_type: NoEffect,
) -> Result<&'static str> {
    let key = Authorized::given(&key, &enc, &comment.unwrap_or_default(), &options.0)?;
    authorize(job, place.open(job, &user)?, &[key])
}

/// `ssh.set_auth_key` for all keys of a source.
#[function(lenient)]
fn set_auth_key_from_file(
    job: &Writer,
    user: String,
    source: String,
    #[arg(flatten)] place: Place,
    saltenv: Option<String>,
    _fingerprint_hash_type: NoEffect,
    /// In place of the keys' own.
    options: OneOrMany<String>,
) -> Result<&'static str> {
    authorize(job, place.open(job, &user)?, &Authorized::from_source(job, &source, saltenv, &options.0)?)
}

/// Removes a key, and returns `Key removed` or `Key not present`.
#[function]
fn rm_auth_key(
    job: &Writer,
    user: String,
    key: String,
    #[arg(flatten)] place: Place,
    _fingerprint_hash_type: NoEffect,
) -> Result<&'static str> {
    revoke(job, place.open_if_any(job, &user)?, &[body_of(&key)])
}

/// `ssh.rm_auth_key` for all keys of a source.
#[function]
fn rm_auth_key_from_file(
    job: &Writer,
    user: String,
    source: String,
    #[arg(flatten)] place: Place,
    saltenv: Option<String>,
    _fingerprint_hash_type: NoEffect,
) -> Result<&'static str> {
    let bodies: Vec<String> =
        Authorized::from_source(job, &source, saltenv, &[])?.into_iter().map(|key| key.body).collect();
    revoke(job, place.open_if_any(job, &user)?, &bodies)
}

fn forecast(standing: Standing) -> &'static str {
    match standing {
        Standing::Current => "exists",
        Standing::Missing => "add",
        Standing::Outdated => "update",
    }
}

fn authorize(job: &Writer, mut file: KeyFile, keys: &[Authorized]) -> Result<&'static str> {
    match file.authorize_all(keys) {
        Standing::Current => Ok("no change"),
        Standing::Missing => file.save(job).map(|()| "new"),
        Standing::Outdated => file.save(job).map(|()| "replace"),
    }
}

fn revoke(job: &Writer, mut file: KeyFile, bodies: &[String]) -> Result<&'static str> {
    if file.revoke(bodies) { file.save(job).map(|()| "Key removed") } else { Ok("Key not present") }
}
