//! apt's sources and their keys.

use std::path::Path;

use brine_data::{Map, Result, Value, bail, error, map};
use brine_system::packages::repos::apt::{File, MAIN_FILE, Source, Sources};
use brine_system::packages::repos::keyring;
use brine_system::packages::{self, Options};

use super::key::Key;
use super::{Definition, Revision, Step, changes, given};
use crate::families::pkg;
use crate::{Reader, Writer};

const PPA_HOSTS: [&str; 4] = [
    "https://ppa.launchpadcontent.net",
    "http://ppa.launchpadcontent.net",
    "https://ppa.launchpad.net",
    "http://ppa.launchpad.net",
];
/// Trees that serve several platforms pass these to all of them.
const FOR_OTHER_MANAGERS: [&str; 10] = [
    "baseurl",
    "mirrorlist",
    "metalink",
    "gpgcheck",
    "gpgkey",
    "repo_gpgcheck",
    "priority",
    "autorefresh",
    "cache",
    "failovermethod",
];

pub(super) fn list() -> Result<Map> {
    let mut by_uri = Map::new();
    for (file, source) in Sources::load()?.iter() {
        if let Value::List(sources) = by_uri.entry(&source.uri).or_insert(Value::List(Vec::new())) {
            sources.push(placed(file, source).into());
        }
    }
    Ok(by_uri)
}

pub(super) fn get(job: &Reader, name: &str, definition: &Definition) -> Result<Map> {
    let sources = Sources::load()?;
    let found = spellings(job, name, definition)?.iter().find_map(|wanted| nearest(&sources, wanted));
    Ok(found.map(|(file, source)| placed(file, source)).unwrap_or_default())
}

pub(super) fn revise(job: &Reader, name: &str, definition: Definition) -> Result<Option<Revision>> {
    for key in
        definition.kwargs.keys().filter(|key| !FOR_OTHER_MANAGERS.iter().any(|known| key.as_str() == Some(known)))
    {
        job.warn(error!("the argument '{key}' means nothing to apt"));
    }
    let mut sources = Sources::load()?;
    if let Some(ppa) = ppa(name, &definition) {
        if definition.consolidate {
            return Err(error!("a PPA cannot consolidate").with_hint("set it on another repository"));
        }
        return add_ppa(job, &sources, &ppa, &definition);
    }
    let file = definition.file.as_deref().filter(|file| !file.as_os_str().is_empty());
    if file.is_some_and(Path::is_relative) || (definition.clean_file && file.is_none()) {
        bail!("'file' must be an absolute path");
    }
    let mut wanted = wanted(name, &definition)?;
    if let Some(file) = file {
        sources.file(file)?;
    }
    let found = nearest(&sources, &wanted).map(|(file, source)| (file.path.clone(), file.is_deb822(), source.clone()));
    if let Some((path, deb822, old)) = &found {
        // A paragraph has fields that a line is silent about, such as the key that the distribution's sources name.
        if *deb822 && file.is_none_or(|file| file == path || old.components == wanted.components) {
            let own = std::mem::replace(&mut wanted.options, old.options.clone());
            own.iter().for_each(|(name, value)| wanted.set_option(name, value));
        }
        if *deb822 || definition.comments.is_none() {
            wanted.comment.clone_from(&old.comment);
        }
    }
    let has_others = match file.filter(|_| definition.clean_file) {
        Some(file) => sources.file(file)?.sources().any(|source| !source.disabled && !source.is_equivalent(&wanted)),
        None => false,
    };
    let settled = !has_others
        && found.as_ref().is_some_and(|(_, _, old)| old.is_equivalent(&wanted) && old.comment == wanted.comment);
    let key = Key::of(&wanted, &definition)?.filter(|key| !settled || key.is_missing());
    let changes = changes(name, found.as_ref().map(|(_, _, old)| described(old)).as_ref(), &described(&wanted));
    if !settled {
        let old = found.as_ref().map(|(path, _, old)| (path.as_path(), old));
        place(&mut sources, old, wanted, file, definition.clean_file)?;
    }
    if definition.consolidate {
        sources.consolidate()?;
    }
    let edits = sources.edits();
    if settled && key.is_none() && edits.is_empty() {
        return Ok(None);
    }
    let write = move |job: &Writer| {
        key.map_or(Ok(()), |key| key.install(job))?;
        edits.iter().try_for_each(|edit| edit.perform(job.permit()))
    };
    Ok(Some(Revision { changes, write: Box::new(write), then: refreshing(&definition) }))
}

pub(super) fn removal(job: &Reader, name: &str, definition: Definition) -> Result<Option<Revision>> {
    let unwanted = match spellings(job, name, &definition) {
        Ok(unwanted) => unwanted,
        // What is no source cannot be there.
        Err(cause) => {
            job.warn(cause);
            return Ok(None);
        }
    };
    let mut sources = Sources::load()?;
    for file in sources.files() {
        file.edit(|source| {
            let same =
                |unwanted: &&Source| source.overlaps(unwanted) && source.architectures() == unwanted.architectures();
            let Some(unwanted) = unwanted.iter().find(same) else { return Some(source.clone()) };
            let mut rest = source.clone();
            rest.components.retain(|component| !unwanted.components.contains(component));
            (!rest.components.is_empty()).then_some(rest)
        });
    }
    let edits = sources.edits();
    if edits.is_empty() {
        return Ok(None);
    }
    let ids = definition.keyid.0.clone();
    let mut changes =
        map! { "repo" => ppa(name, &definition).map_or_else(|| name.to_owned(), |ppa| format!("ppa:{ppa}")) };
    changes.extend((!ids.is_empty()).then(|| ("keyid", ids.join(","))));
    let write = move |job: &Writer| {
        ids.iter().try_for_each(|id| keyring::distrust(job.permit(), id))?;
        edits.iter().try_for_each(|edit| edit.perform(job.permit()))
    };
    Ok(Some(Revision { changes, write: Box::new(write), then: refreshing(&definition) }))
}

/// Puts `wanted` in the place of `old`, or moves it to `file` if that is another one.
fn place(
    sources: &mut Sources,
    old: Option<(&Path, &Source)>,
    wanted: Source,
    file: Option<&Path>,
    alone: bool,
) -> Result<()> {
    let home = file.or(old.map(|(path, _)| path)).unwrap_or(Path::new(MAIN_FILE));
    let in_place = !alone && old.is_some_and(|(path, _)| path == home);
    if let Some((path, old)) = old {
        let mut replacement = in_place.then(|| wanted.clone());
        sources.file(path)?.edit(|source| if source == old { replacement.take() } else { Some(source.clone()) });
    }
    if alone {
        sources.file(home)?.clear();
    }
    if !in_place {
        sources.file(home)?.add(wanted);
    }
    Ok(())
}

fn wanted(line: &str, definition: &Definition) -> Result<Source> {
    let mut source = Source::parse(line)?;
    source.uri = given(&definition.uri).map_or(source.uri, str::to_owned);
    source.suite = given(&definition.dist).map_or(source.suite, str::to_owned);
    if !definition.comps.0.is_empty() {
        source.components =
            definition.comps.0.iter().flat_map(|part| part.split_whitespace()).map(str::to_owned).collect();
    }
    if !definition.architectures.0.is_empty() {
        source.set_option("arch", &definition.architectures.0.join(","));
    }
    if let Some(keyring) = given(&definition.signedby) {
        source.set_option("signed-by", keyring);
    }
    if let Some(trusted) = definition.trusted.filter(|trusted| *trusted || source.option("trusted").is_some()) {
        source.set_option("trusted", if trusted { "yes" } else { "no" });
    }
    source.disabled = definition.is_enabled()?.map_or(source.disabled, |enabled| !enabled);
    if let Some(comments) = &definition.comments {
        source.comment = comments.0.join(" ").trim().to_owned();
    }
    source.check().map(|()| source)
}

/// The lines that the repository may have been written as.
fn spellings(job: &Reader, name: &str, definition: &Definition) -> Result<Vec<Source>> {
    let Some(ppa) = ppa(name, definition) else { return Ok(vec![wanted(name, definition)?]) };
    let codename: String = job.grain("oscodename")?;
    let lines = PPA_HOSTS
        .iter()
        .flat_map(|host| ["deb", "deb-src"].map(|kind| format!("{kind} {host}/{ppa}/ubuntu {codename} main")));
    lines.map(|line| Source::parse(&line)).collect()
}

/// The source that is most like `wanted`, among those that overlap with it.
fn nearest<'a>(sources: &'a Sources, wanted: &Source) -> Option<(&'a File, &'a Source)> {
    let overlapping = sources.iter().filter(|(_, source)| source.overlaps(wanted));
    overlapping.min_by_key(|(_, source)| {
        (source.disabled, !source.is_equivalent(wanted), source.architectures() != wanted.architectures())
    })
}

fn ppa(name: &str, definition: &Definition) -> Option<String> {
    given(&definition.ppa).map(|ppa| ppa.trim_start_matches("ppa:")).or(name.strip_prefix("ppa:")).map(str::to_owned)
}

fn add_ppa(job: &Reader, sources: &Sources, ppa: &str, definition: &Definition) -> Result<Option<Revision>> {
    if definition.is_enabled()? == Some(false) {
        return Err(error!("a PPA cannot be disabled").with_hint("use pkgrepo.absent"));
    }
    let name = format!("ppa:{ppa}");
    let mut found = spellings(job, &name, definition)?.into_iter().filter_map(|wanted| nearest(sources, &wanted));
    if found.any(|(_, source)| source.kind == "deb" && !source.disabled) {
        return Ok(None);
    }
    let changes = map! { "repo" => &name };
    Ok(Some(Revision {
        changes,
        write: Box::new(move |job| packages::add_ppa(job.permit(), &name)),
        then: refreshing(definition),
    }))
}

fn refreshing(definition: &Definition) -> Step {
    let now = definition.refresh_db.or(definition.refresh).unwrap_or(true);
    Box::new(move |job| {
        pkg::outdate_lists(job);
        if now { pkg::refresh(job, &Options::default()).map(drop) } else { Ok(()) }
    })
}

fn described(source: &Source) -> Map {
    map! {
        "comps" => source.components.clone(),
        "disabled" => source.disabled,
        "dist" => &source.suite,
        "suites" => vec![&source.suite],
        "type" => &source.kind,
        "types" => vec![&source.kind],
        "uri" => &source.uri,
        "uris" => vec![&source.uri],
        "line" => source.to_string(),
        "architectures" => Value::from_iter(source.architectures()),
        "signedby" => source.option("signed-by").unwrap_or_default(),
    }
}

fn placed(file: &File, source: &Source) -> Map {
    let mut description = map! { "file" => &file.path, "enabled" => !source.disabled };
    description.extend(described(source));
    description
}
