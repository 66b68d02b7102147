//! The repositories of dnf and zypper.

use std::path::PathBuf;

use brine_data::{FromValue, Map, Result, Value, bail, error, map};
use brine_system::packages::repos::rpm::{self, DNF_FOLDER, Repository, ZYPPER_FOLDER};
use brine_system::packages::{self, Kind};

use super::{Definition, Revision, changes, given};
use crate::families::pkg::{kind, outdate_lists};
use crate::{Reader, Writer};

/// A repository has exactly one of these.
const LOCATIONS: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];

pub(super) fn list(job: &Reader, basedir: &[PathBuf]) -> Result<Map> {
    let kind = kind(job)?;
    let entry = |repository: Repository| {
        let mut settings = described(kind, &repository);
        settings.extend((kind == Kind::Dnf).then_some(("file", repository.file)));
        (repository.id, settings)
    };
    Ok(rpm::list(&folders(kind, basedir)?)?.into_iter().map(entry).collect())
}

pub(super) fn get(job: &Reader, name: &str, definition: &Definition) -> Result<Map> {
    let kind = kind(job)?;
    Ok(find(kind, name, definition)?.map(|repository| described(kind, &repository)).unwrap_or_default())
}

pub(super) fn revise(job: &Reader, name: &str, definition: Definition) -> Result<Option<Revision>> {
    let kind = kind(job)?;
    let old = find(kind, name, &definition)?;
    if let (Some(project), None) = (copr(name, &definition).map(str::to_owned), &old) {
        return Ok(Some(add_copr(name.to_owned(), project, definition)));
    }
    let mut repository = match &old {
        Some(old) => old.clone(),
        None => {
            Repository::new(folders(kind, &definition.basedir.0)?.first().ok_or_else(|| error!("no folder"))?, name)?
        }
    };
    configure(kind, &mut repository, &definition)?;
    let (old, new) = (old.map(|old| described(kind, &old)), described(kind, &repository));
    if old.as_ref() == Some(&new) {
        return Ok(None);
    }
    let import_key = kind == Kind::Zypper && definition.gpgautoimport;
    let edit = repository.saved();
    let then = move |job: &Writer| {
        outdate_lists(job);
        if import_key { packages::import_zypper_key(job.permit(), &repository.id) } else { Ok(()) }
    };
    let write = Box::new(move |job: &Writer| edit.perform(job.permit()));
    Ok(Some(Revision { changes: changes(name, old.as_ref(), &new), write, then: Box::new(then) }))
}

pub(super) fn removal(job: &Reader, name: &str, definition: &Definition) -> Result<Option<Revision>> {
    Ok(find(kind(job)?, name, definition)?.map(|repository| Revision {
        changes: map! { "repo" => name },
        write: Box::new(move |job| repository.removed().perform(job.permit())),
        then: Box::new(|_| Ok(())),
    }))
}

/// dnf writes the file. The other settings can be made only then.
fn add_copr(name: String, project: String, definition: Definition) -> Revision {
    let changes = map! { "repo" => format!("copr:{project}") };
    let then = move |job: &Writer| {
        let mut repository = find(Kind::Dnf, &name, &definition)?.ok_or_else(|| error!("dnf added no repository"))?;
        configure(Kind::Dnf, &mut repository, &definition)?;
        outdate_lists(job);
        repository.saved().perform(job.permit())
    };
    Revision { changes, write: Box::new(move |job| packages::add_copr(job.permit(), &project)), then: Box::new(then) }
}

fn configure(kind: Kind, repository: &mut Repository, definition: &Definition) -> Result<()> {
    let settings = settings(kind, definition)?;
    let located = Vec::from_iter(LOCATIONS.into_iter().filter(|key| settings.get(*key).is_some_and(Value::is_truthy)));
    match located.as_slice() {
        [] => {}
        [only] => LOCATIONS.iter().filter(|other| *other != only).for_each(|other| repository.unset(other)),
        _ => bail!("give only one of {}", located.join(" and ")),
    }
    for (name, value) in settings {
        let name = name.to_string();
        let text = match value {
            Value::Bool(flag) if repository.get(&name).is_some_and(|old| truth(&old) == Some(flag)) => continue,
            Value::Bool(flag) => u8::from(flag).to_string(),
            Value::Null => String::new(),
            Value::List(_) => Vec::<String>::from_value(value)?.join("\n"),
            other => String::from_value(other).map_err(|error| error.within(&name))?,
        };
        if text.is_empty() { repository.unset(&name) } else { repository.set(&name, &text)? }
    }
    if let Some(comments) = &definition.comments {
        repository.set_comments(&comments.0);
    }
    if LOCATIONS.iter().all(|key| repository.get(key).is_none()) {
        bail!("the repository {} needs one of baseurl, mirrorlist and metalink", repository.id);
    }
    Ok(())
}

/// The arguments, under their names in a `.repo` file.
fn settings(kind: Kind, definition: &Definition) -> Result<Map> {
    let mut settings = Map::from_iter(given(&definition.humanname).map(|name| ("name", name)));
    for (name, value) in &definition.kwargs {
        let name = match (kind, name.as_str()) {
            (Kind::Zypper, Some("url")) => "baseurl".into(),
            (Kind::Zypper, Some("cache")) => "keeppackages".into(),
            _ => name.clone(),
        };
        settings.insert(name, value);
    }
    settings.extend(definition.refresh.filter(|_| kind == Kind::Zypper).map(|refresh| ("autorefresh", refresh)));
    settings.extend(definition.is_enabled()?.map(|enabled| ("enabled", enabled)));
    Ok(settings)
}

fn find(kind: Kind, name: &str, definition: &Definition) -> Result<Option<Repository>> {
    let id = match copr(name, definition) {
        Some(project) => format!("copr:copr.fedorainfracloud.org:{}", project.replace('@', "group_").replace('/', ":")),
        None => name.to_owned(),
    };
    Ok(rpm::list(&folders(kind, &definition.basedir.0)?)?.into_iter().find(|repository| repository.id == id))
}

fn copr<'a>(name: &'a str, definition: &'a Definition) -> Option<&'a str> {
    given(&definition.copr).or(name.strip_prefix("copr:").filter(|project| project.contains('/')))
}

fn folders(kind: Kind, basedir: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(match kind {
        Kind::Dnf if !basedir.is_empty() => basedir.to_vec(),
        Kind::Dnf => vec![DNF_FOLDER.into()],
        Kind::Zypper => vec![ZYPPER_FOLDER.into()],
        _ => bail!("only the repositories of apt, dnf and zypper can be managed"),
    })
}

fn described(kind: Kind, repository: &Repository) -> Map {
    let value = |text: String| match text.as_str() {
        "0" | "1" if kind == Kind::Zypper => Value::Bool(text == "1"),
        _ => text.into(),
    };
    let mut settings: Map = repository.settings().map(|(name, text)| (name, value(text))).collect();
    // A repository that does not say is enabled.
    settings.entry("enabled").or_insert_with(|| value("1".to_owned()));
    settings.extend((kind == Kind::Zypper).then_some(("alias", &repository.id)));
    settings.extend(Some(repository.comments()).filter(|lines| !lines.is_empty()).map(|lines| ("comments", lines)));
    settings
}

fn truth(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "1" | "yes" | "true" | "on" => Some(true),
        "0" | "no" | "false" | "off" => Some(false),
        _ => None,
    }
}
