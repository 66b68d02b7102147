//! Reading and changing access control lists.

use std::path::PathBuf;

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, map};

use super::tools::{self, Class, Entry, Listing};
use crate::{Writer, function};

#[derive(Arguments)]
struct Files {
    #[arg(rest)]
    args: Vec<PathBuf>,
    #[arg(default)]
    recursive: bool,
    _raise_err: NoEffect,
}

impl Files {
    fn paths(&self) -> Result<&[PathBuf]> {
        if self.args.is_empty() {
            bail!("give at least one file or directory");
        }
        Ok(&self.args)
    }

    fn change(&self, job: &Writer, options: &[&str]) -> Result<bool> {
        for path in self.paths()? {
            tools::setfacl(options, path, self.recursive)?.run(job.permit())?.success()?;
        }
        Ok(true)
    }
}

/// The version of `getfacl`.
#[function]
fn version() -> Result<Option<String>> {
    Ok(tools::program("getfacl")?.arg("--version").query()?.success()?.split_whitespace().nth(1).map(String::from))
}

/// The access control lists of files, by path.
#[function]
fn getfacl(#[arg(flatten)] files: Files) -> Result<Map> {
    Ok(tools::read(files.paths()?, files.recursive)?.iter().map(|file| (file.header("file"), describe(file))).collect())
}

fn describe(file: &Listing) -> Map {
    let mut described = map! { "comment" => file.header.iter().cloned().collect::<Map>() };
    for (flag, key) in file.header("flags").chars().zip(["suid", "sgid", "sticky"]) {
        described.extend((flag != '-').then_some((key, true)));
    }
    let by_tag = |default: bool| {
        let tagged = |tag| file.entries.iter().filter(move |entry| entry.class == Class { default, tag });
        let lists = ["user", "group", "mask", "other"].into_iter().filter(|tag| tagged(tag).next().is_some());
        lists.map(|tag| (tag, tagged(tag).map(|entry| describe_entry(file, entry)).collect::<Value>())).collect::<Map>()
    };
    described.extend(by_tag(false));
    described.extend(Some(("defaults", by_tag(true))).filter(|(_, defaults)| !defaults.is_empty()));
    described
}

fn describe_entry(file: &Listing, entry: &Entry) -> Map {
    let name = match (entry.name.as_str(), entry.class.tag) {
        ("", "user") => file.header("owner"),
        ("", "group") => file.header("group"),
        (name, _) => name,
    };
    let [read, write, execute] = ['r', 'w', 'x'].map(|letter| entry.permissions.contains(letter));
    let octal = u8::from(read) * 4 + u8::from(write) * 2 + u8::from(execute);
    let permissions = map! { "read" => read, "write" => write, "execute" => execute };
    map! { name => map! { "permissions" => permissions, "octal" => octal } }
}

/// Adds or changes an entry.
#[function]
fn modfacl(
    job: &Writer,
    /// `user`, `group`, `mask` or `other`, perhaps after `default:`.
    acl_type: Class,
    #[arg(default)] acl_name: String,
    #[arg(default)] perms: String,
    #[arg(flatten)] files: Files,
) -> Result<bool> {
    files.change(job, &["--modify", &acl_type.entry(&acl_name, Some(&perms))?])
}

/// Removes an entry.
#[function]
fn delfacl(
    job: &Writer,
    acl_type: Class,
    #[arg(default)] acl_name: String,
    #[arg(flatten)] files: Files,
) -> Result<bool> {
    files.change(job, &["--remove", &acl_type.entry(&acl_name, None)?])
}

/// Removes all entries but those of the file's mode.
#[function]
fn wipefacls(job: &Writer, #[arg(flatten)] files: Files) -> Result<bool> {
    files.change(job, &["--remove-all"])
}
