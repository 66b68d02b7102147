//! The `ssh_auth` states.

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Arguments, Map, Result, map};
use brine_state::Outcome;
use brine_system::Foreseen;

use super::auth_functions::Place;
use super::authorized::{Authorized, Standing, body_of};
use super::key_file::KeyFile;
use crate::families::user::Given;
use crate::{Plan, Reader, state};

#[derive(Arguments)]
struct Details {
    user: String,
    /// The type of a key that does not name it.
    #[arg(default = "ssh-rsa")]
    enc: String,
    comment: Given<String>,
    /// A file of keys, such as `salt://keys/alice.pub`, to use in place of `name`.
    source: Given<String>,
    /// Such as `no-pty` or `from="10.0.0.0/8"`.
    options: OneOrMany<String>,
    #[arg(flatten)]
    place: Place,
    _fingerprint_hash_type: NoEffect,
    saltenv: Option<String>,
}

/// Lets a key log in as a user.
#[state(lenient)]
fn present(
    job: &Reader,
    /// The key in base64, or a whole line of `authorized_keys`.
    name: String,
    #[arg(flatten)] details: Details,
) -> Result<Plan> {
    let (label, keys) = match details.sourced(job)? {
        Some(keys) => (name, keys),
        None => (body_of(&name), vec![details.key(&name)?]),
    };
    let mut file = details.place.open(job, &details.user)?;
    let changes = change_word(file.authorize_all(&keys)).map(|word| map! { label => word });
    plan(job, file, changes.unwrap_or_default())
}

/// Stops a key from logging in as a user.
#[state]
fn absent(job: &Reader, name: String, #[arg(flatten)] details: Details) -> Result<Plan> {
    let (label, bodies) = match details.sourced(job)? {
        Some(keys) => (name, keys.into_iter().map(|key| key.body).collect()),
        None => (body_of(&name), vec![body_of(&name)]),
    };
    let mut file = details.place.open_if_any(job, &details.user)?;
    if !file.revoke(&bodies) {
        return Ok(Plan::unchanged(format!("The key does not let anyone in as {}", details.user)));
    }
    plan(job, file, map! { label => "Removed" })
}

/// Lets the listed keys, and no others, log in as a user.
#[state(lenient)]
fn manage(job: &Reader, _name: String, ssh_keys: Vec<String>, #[arg(flatten)] details: Details) -> Result<Plan> {
    let keys = match details.sourced(job)? {
        Some(keys) => keys,
        None => ssh_keys.iter().map(|text| details.key(text)).collect::<Result<_>>()?,
    };
    let mut file = details.place.open(job, &details.user)?;
    let bodies = file.authorized().map(|found| found.body);
    let others: Vec<String> = bodies.filter(|body| keys.iter().all(|key| key.body != *body)).collect();
    file.revoke(&others);
    let mut changes: Map = others.into_iter().map(|body| (body, "Key removed")).collect();
    for key in keys {
        if let Some(word) = change_word(file.authorize(&key)) {
            changes.insert(key.body, word);
        }
    }
    plan(job, file, changes)
}

impl Details {
    fn key(&self, text: &str) -> Result<Authorized> {
        Authorized::given(text, &self.enc, self.comment.0.as_deref().unwrap_or_default(), &self.options.0)
    }

    fn sourced(&self, job: &Reader) -> Result<Option<Vec<Authorized>>> {
        let read = |source| Authorized::from_source(job, source, self.saltenv.clone(), &self.options.0);
        self.source.0.as_deref().map(read).transpose()
    }
}

fn change_word(standing: Standing) -> Option<&'static str> {
    match standing {
        Standing::Current => None,
        Standing::Missing => Some("New"),
        Standing::Outdated => Some("Updated"),
    }
}

fn plan(job: &Reader, file: KeyFile, changes: Map) -> Result<Plan> {
    let path = file.path.clone();
    if changes.is_empty() {
        return Ok(Plan::unchanged(format!("{} is as wanted", path.display())));
    }
    file.check_home(job)?;
    let summary: String = changes.iter().map(|(key, word)| format!("\n{word}: {key}")).collect();
    let plan = Plan::change(format!("{} would change{summary}", path.display()), Map::new(), move |job| {
        file.save(job)?;
        Ok(Outcome::changed(format!("{} was updated", file.path.display()), changes))
    });
    let folder = path.parent().unwrap_or(&path).to_owned();
    Ok(plan.foreseeing(Foreseen::Directory(folder)).foreseeing(Foreseen::File(path)))
}
