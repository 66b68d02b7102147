//! `archive.extracted`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, error, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::fs::{self, Attributes, Links};
use brine_system::process::Command;
use tempfile::TempPath;

use super::contents::{self, Contents};
use super::functions::{Trim, run_unzip};
use super::members::{Archive, Format, Kind};
use super::options::TarOptions;
use super::records::{Extraction, Listing};
use super::unpack::Unpacking;
use crate::families::file::paths;
use crate::families::file::wanted::Wanted;
use crate::sources::{self, Download, Fetching, Signature, Signed, Signers, Source, Sources, Verification};
use crate::{Plan, Reader, Writer, state};

#[derive(Arguments)]
struct Extracted {
    /// The directory to extract into.
    name: String,
    /// A `salt://`, `file://` or HTTP(S) address or a path, or a list of which the first that exists is used.
    source: Sources,
    /// For a download: a hash, or the address of a file of hashes.
    source_hash: Option<String>,
    source_hash_name: Option<String>,
    /// Extract again when the archive has changed.
    #[arg(default)]
    source_hash_update: bool,
    /// Do not look for missing files if this very archive has been extracted before.
    #[arg(default)]
    skip_files_list_verify: bool,
    #[arg(default)]
    skip_verify: bool,
    /// For a zip file.
    password: Option<String>,
    /// Options for `tar` or `unzip`, such as `--strip-components=1`.
    options: Option<String>,
    /// A command that prints the plain tar archive, for a compression that brine does not know.
    list_options: Option<String>,
    /// Remove a file where the archive has a directory, and the reverse.
    #[arg(default)]
    force: bool,
    /// Extract on every run.
    #[arg(default)]
    overwrite: bool,
    /// Before extracting, remove the archive's top-level files and directories.
    #[arg(default)]
    clean: bool,
    /// Before extracting, remove `name` itself.
    #[arg(default)]
    clean_parent: bool,
    /// The owner of the archive's top-level entries and all that is in them, as is `group`.
    user: Option<Value>,
    group: Option<Value>,
    /// Do nothing if this path exists.
    if_missing: Option<String>,
    /// List only this many files in the changes. True stands for 100.
    #[arg(default)]
    trim_output: Trim,
    /// Extract a zip file with the `unzip` program, as `options` implies.
    #[arg(default)]
    use_cmd_unzip: bool,
    /// Give the files of a zip file their stored modes.
    #[arg(default = true)]
    extract_perms: bool,
    /// Refuse an archive that has more than one directory, or any file, at its top.
    #[arg(default = true)]
    enforce_toplevel: bool,
    /// The one path below `name` that `user` and `group` apply to.
    enforce_ownership_on: Option<String>,
    /// `tar` or `zip`. By default the source's name tells.
    archive_format: Option<Format>,
    #[arg(default)]
    use_etag: bool,
    /// Keep a download in the cache afterwards.
    keep_source: Option<bool>,
    /// An older name of `keep_source`.
    keep: Option<bool>,
    #[arg(default = true)]
    verify_ssl: bool,
    _saltenv: NoEffect,
    /// True if the source is a GPG-signed message that holds the archive, or the address of a detached signature.
    signature: Signature,
    /// True if the file of hashes must be clear-signed, or the address of a detached signature for it.
    source_hash_sig: Signature,
    #[arg(flatten)]
    signers: Signers,
}

/// Extracts a tar or zip file if any of its entries is missing from the directory `name`. An archive with an entry
/// that would land outside that directory is refused whole.
#[state(lenient)]
fn extracted(job: &Reader, #[arg(flatten)] state: Extracted) -> Result<Plan> {
    state.signers.check_use(&[&state.signature, &state.source_hash_sig])?;
    let root = paths::entry(job, &state.name)?;
    if let Some(marker) = &state.if_missing
        && paths::absolute(job, marker)?.exists()
    {
        return Ok(Plan::unchanged(format!("{marker} exists")));
    }
    let mut verification = Verification {
        hash: state.source_hash.clone(),
        hash_name: state.source_hash_name.clone(),
        skip: state.skip_verify,
        use_etag: state.use_etag,
        insecure_tls: !state.verify_ssl,
        saltenv: None,
        hash_signature: state.source_hash_sig.clone(),
        signers: state.signers.clone(),
    };
    let chosen = state.source.choose(job, None, &verification.unchecked())?;
    if let Source::Local(local) = &chosen.source
        && !local.exists()
    {
        return paths::awaiting(job, local);
    }
    verification.hash = chosen.hash.or(verification.hash);
    let format = state.archive_format.map_or_else(|| Format::guess(&chosen.source.file_name()), Ok)?;
    let task = Task {
        fetching: verification.of(job, &chosen.source, Path::new(""))?,
        signed: verification.demand(&state.signature),
        wanted: Wanted::new(job, state.user.clone(), state.group.clone(), None)?,
        tar: state.options.as_deref().filter(|_| format == Format::Tar).map(TarOptions::parse).transpose()?,
        source: chosen.source,
        root,
        format,
        state,
    };
    task.check(job)?;
    if !task.needs_download(job) {
        return task.plan(job);
    }
    let comment = format!("{} would be fetched, and extracted to {} if need be", task.source, task.root.display());
    Ok(Plan::change(comment, Map::new(), move |job| paths::carry_out(job, task.plan(job)?))
        .foreseeing(Foreseen::Anything))
}

struct Task {
    state: Extracted,
    root: PathBuf,
    source: Source,
    fetching: Fetching,
    signed: Option<Box<Signed>>,
    format: Format,
    tar: Option<TarOptions>,
    wanted: Wanted,
}

impl Task {
    fn check(&self, job: &Reader) -> Result<()> {
        if self.root.exists() && !self.root.is_dir() {
            bail!("{} exists and is not a directory", self.root.display());
        }
        if self.state.clean && self.state.clean_parent {
            bail!("give only one of 'clean' and 'clean_parent'");
        }
        if self.state.password.is_some() && self.format != Format::Zip {
            bail!("only a zip file has a password");
        }
        if let Some(path) = &self.state.enforce_ownership_on
            && !paths::normalize(&paths::absolute(job, path)?).starts_with(paths::normalize(&self.root))
        {
            bail!("'enforce_ownership_on' must be within {}", self.root.display());
        }
        self.wanted.check_accounts(job)
    }

    /// A dry run does not fetch a whole archive to find out more.
    fn needs_download(&self, job: &Reader) -> bool {
        let Source::Remote(url) = &self.source else { return false };
        let checksum = self.fetching.checksum.as_ref();
        checksum.and_then(|sum| Listing::of(job, &sum.hex).read()).is_none()
            && !Download::of(job, url).is_kept(checksum)
    }

    fn plan(self, job: &Reader) -> Result<Plan> {
        let hash = self.hash(job)?;
        let record = Extraction::of(job, &self.source, &self.root);
        let earlier = record.read();
        if self.state.skip_files_list_verify && earlier.as_ref() == Some(&hash) {
            return Ok(Plan::unchanged(format!("{} has been extracted before", self.source)));
        }
        let contents = self.contents(job, &hash)?;
        let (is_incomplete, misfits) = self.survey(&contents)?;
        let has_changed = self.state.source_hash_update && earlier.as_ref().is_some_and(|earlier| *earlier != hash);
        if !(is_incomplete || has_changed || self.state.overwrite || !misfits.is_empty()) {
            if earlier.is_none() && self.state.source_hash_update {
                // What is in place now is what a later archive has to differ from.
                record.write(&hash)?;
            }
            return self.plan_ownership(job, contents);
        }
        let doomed = self.doomed(&contents, misfits)?;
        for (path, _) in contents.placed()? {
            let path = self.root.join(path);
            if !doomed.iter().any(|doomed| path.starts_with(doomed)) {
                contents::confine(&self.root, &path)?;
            }
        }
        let comment = format!("{} would be extracted to {}", self.source, self.root.display());
        let plan = Plan::change(comment, Map::new(), move |job| {
            let changes = self.extract(job, &contents, &doomed)?;
            record.write(&hash)?;
            Ok(Outcome::changed(format!("{} extracted to {}", self.source, self.root.display()), changes))
        });
        Ok(plan.foreseeing(Foreseen::Anything))
    }

    /// What the archive is known by.
    fn hash(&self, job: &Reader) -> Result<String> {
        match (&self.fetching.checksum, self.source.info(job)?) {
            (_, Some(info)) => Ok(info.digest.to_string()),
            (Some(checksum), _) => Ok(checksum.hex.clone()),
            (None, None) => sources::hash_file("sha256", &self.source.fetch(job, &self.fetching)?),
        }
    }

    /// A signed archive is read from a copy, which lasts as long as the second part.
    fn archive(&self, job: &Reader) -> Result<(Archive, Option<TempPath>)> {
        let (password, decompressor) = (self.state.password.clone(), self.state.list_options.clone());
        let path = self.source.fetch(job, &self.fetching)?;
        let copy = self.signed.as_ref().map(|signed| signed.covered_copy(job, self.source.open(&path)?, &self.source));
        let copy = copy.transpose()?;
        let path = copy.as_deref().map_or(path, Path::to_owned);
        Ok((Archive { path, format: self.format, password, decompressor }, copy))
    }

    fn contents(&self, job: &Reader, hash: &str) -> Result<Contents> {
        let listing = Listing::of(job, hash);
        let members = match listing.read() {
            Some(members) => members,
            None => self.archive(job)?.0.members().inspect(|members| listing.write(members))?,
        };
        if self.state.password.is_none() && members.iter().any(|member| member.encrypted) {
            bail!("{} needs a password", self.source);
        }
        let contents = Contents { format: self.format, strip: self.tar.as_ref().map_or(0, |tar| tar.strip), members };
        if contents.placed()?.is_empty() {
            bail!("{} holds nothing to extract", self.source);
        }
        let summary = contents.summary();
        if self.state.enforce_toplevel && (summary.top_dirs().len() > 1 || summary.top_files().next().is_some()) {
            let refusal = error!("{} does not keep everything in one top-level directory", self.source);
            return Err(refusal.with_hint("set enforce_toplevel: False, and perhaps give it a directory of its own"));
        }
        Ok(contents)
    }

    /// Whether any entry is missing, and the paths at which there is another kind of file.
    fn survey(&self, contents: &Contents) -> Result<(bool, Vec<PathBuf>)> {
        let (mut is_incomplete, mut misfits) = (false, Vec::new());
        for (path, member) in contents.placed()?.into_iter().filter(|(path, _)| !path.as_os_str().is_empty()) {
            let (path, wanted) = (self.root.join(path), (member.kind == Kind::Directory, member.kind == Kind::Link));
            match fs::status(&path, Links::Keep)? {
                None => is_incomplete = true,
                Some(found) if (found.is_dir(), found.is_link()) != wanted => misfits.push(path),
                Some(_) => {}
            }
        }
        Ok((is_incomplete, misfits))
    }

    /// What is to be removed first.
    fn doomed(&self, contents: &Contents, misfits: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let doomed = if self.state.clean_parent {
            vec![self.root.clone()]
        } else if self.state.clean {
            let placed = contents.placed()?;
            let tops: BTreeSet<_> = placed.iter().filter_map(|(path, _)| path.components().next()).collect();
            tops.into_iter().map(|top| self.root.join(top)).collect()
        } else if let Some(misfit) = misfits.first().filter(|_| !self.state.force) {
            let obstacle = error!("{} is another kind of file than the archive has there", misfit.display());
            return Err(obstacle.with_hint("set force: True to replace it"));
        } else {
            misfits
        };
        if let Source::Local(archive) = &self.source {
            doomed.iter().try_for_each(|path| paths::refuse_nesting(archive, path))?;
        }
        Ok(doomed)
    }

    fn extract(&self, job: &Writer, contents: &Contents, doomed: &[PathBuf]) -> Result<Map> {
        // Everything that can be found wrong is found before anything is removed.
        let ((archive, _copy), owner) = (self.archive(job)?, self.wanted.attributes()?);
        if !doomed.is_empty() && archive.password.is_some() {
            archive.visit(&mut |_, _| Ok(()))?;
        }
        let (mut changes, mut removed) = (Map::new(), Vec::new());
        for path in doomed {
            let shown = if path.is_dir() { path.join("") } else { path.clone() };
            removed.extend(fs::remove(job.permit(), path)?.then_some(shown));
        }
        changes.extend(Some(("removed", removed)).filter(|(_, removed)| !removed.is_empty()));
        if !self.root.is_dir() {
            fs::create_dirs(job.permit(), &self.root, Attributes { gid: None, ..owner })?;
            changes.insert("directories_created", vec![self.root.join("")]);
        }
        changes.insert("extracted_files", self.state.trim_output.apply(self.unpack(job, &archive, contents)?));
        changes.extend(self.give(job, &self.strangers(job, contents)?)?);
        if let (Source::Remote(url), Some(false)) = (&self.source, self.state.keep_source.or(self.state.keep)) {
            Download::of(job, url).discard()?;
        }
        Ok(changes)
    }

    fn unpack(&self, job: &Writer, archive: &Archive, contents: &Contents) -> Result<Vec<String>> {
        if let Some(words) = self.tar.as_ref().and_then(|tar| tar.for_program.as_ref()) {
            let tar = Command::new("tar").args(words).arg("-f").arg(&archive.path).cwd(&self.root);
            return Ok(tar.run(job.permit())?.success()?.lines().map(String::from).collect());
        }
        if self.format == Format::Zip && (self.state.use_cmd_unzip || self.state.options.is_some()) {
            return run_unzip(job, Command::new("unzip"), archive, self.state.options.as_deref(), &self.root, &[]);
        }
        let unpacking = Unpacking {
            root: &self.root,
            contents,
            keep_modes: self.format == Format::Tar || self.state.extract_perms,
            keep_owners: fs::own_attributes().uid == Some(0) && !self.tar.as_ref().is_some_and(|tar| tar.no_same_owner),
            excluded: &[],
        };
        let names = unpacking.run(job, archive)?;
        // Salt names directories as `tar` does when it has options, and otherwise as Python does.
        let is_bare = self.format == Format::Tar && self.tar.is_none();
        Ok(names.into_iter().map(|name| if is_bare { name.trim_end_matches('/').into() } else { name }).collect())
    }

    fn plan_ownership(self, job: &Reader, contents: Contents) -> Result<Plan> {
        let strangers = self.strangers(job, &contents)?;
        if strangers.is_empty() {
            return Ok(Plan::unchanged(format!("All files of {} are present", self.source)));
        }
        let comment = format!("{} files would get another owner", strangers.len());
        Ok(Plan::change(comment, map! { "updated ownership" => true }, move |job| {
            Ok(Outcome::changed(format!("{} files have another owner", strangers.len()), self.give(job, &strangers)?))
        }))
    }

    /// The paths that do not have the wanted owner.
    fn strangers(&self, job: &Reader, contents: &Contents) -> Result<Vec<PathBuf>> {
        if self.wanted.user().is_null() && self.wanted.group().is_null() {
            return Ok(Vec::new());
        }
        let summary = contents.summary();
        let names = summary.top_dirs().into_iter().chain(summary.top_files().chain(summary.top_links()).cloned());
        let tops: Vec<PathBuf> = match &self.state.enforce_ownership_on {
            Some(path) => vec![paths::entry(job, path)?],
            None => names.map(|name| Ok(self.root.join(contents::relative(&name)?))).collect::<Result<_>>()?,
        };
        let mut strangers = Vec::new();
        for path in tops {
            let Some(status) = fs::status(&path, Links::Keep)? else { continue };
            let below = if status.is_dir() { fs::walk(&path, None)? } else { Vec::new() };
            let all = [fs::Entry { path, status }].into_iter().chain(below);
            strangers
                .extend(all.filter(|entry| !self.wanted.differences(&entry.status).is_empty()).map(|entry| entry.path));
        }
        Ok(strangers)
    }

    fn give(&self, job: &Writer, strangers: &[PathBuf]) -> Result<Map> {
        let owner = self.wanted.attributes()?;
        strangers.iter().try_for_each(|path| fs::set_attributes(job.permit(), path, owner, Links::Keep))?;
        Ok(if strangers.is_empty() {
            Map::new()
        } else {
            map! { "updated ownership" => true }
        })
    }
}
