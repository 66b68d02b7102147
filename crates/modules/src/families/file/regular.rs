//! Bringing one regular file to the contents, owner and mode that a state wants.

use std::path::{Path, PathBuf};

use brine_data::args::OneOrMany;
use brine_data::{Arguments, Context, Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::fs::{self, Attributes, Kind, Links, Replacing, Status};
use brine_system::process::{self, Command, Dialect};
use tempfile::TempPath;

use super::contents::Contents;
use super::diff::{self, Tolerance};
use super::selinux::WantedLabel;
use super::wanted::{Mode, Wanted};
use super::{backup, paths};
use crate::platform::refuse_on_windows;
use crate::sources::{self, Download, Fetching, Signed, Source};
use crate::{Plan, Reader, Writer};

#[derive(Default)]
pub(crate) struct RegularFile {
    pub path: PathBuf,
    /// `None` leaves an existing file's contents alone, and makes a new one empty.
    pub contents: Option<Contents>,
    pub wanted: Wanted,
    pub links: Links,
    /// The letters of `lsattr`.
    pub flags: Option<String>,
    pub label: WantedLabel,
    pub signed: Option<Box<Signed>>,
    pub makedirs: bool,
    pub dir_mode: Option<Mode>,
    pub backup: Option<String>,
    pub hide_changes: bool,
    pub new_file_diff: bool,
    pub tolerance: Tolerance,
    pub check: Check,
    pub source: Option<Source>,
    pub discard_download: bool,
}

#[derive(Arguments, Default)]
pub(crate) struct Check {
    /// A command that is given the path of a copy of the new contents. If it fails, the file stays as it was.
    check_cmd: OneOrMany<String>,
    /// The directory for that copy.
    tmp_dir: Option<PathBuf>,
    /// The end of that copy's name, such as `.conf`.
    #[arg(default)]
    tmp_ext: String,
}

/// What is at the path now.
#[derive(Clone, Copy)]
pub(crate) enum Found {
    Nothing,
    File(Status),
    /// A link that is to give way to a file.
    Link,
    /// A device or a pipe, whose owner and mode can be managed.
    Special(Status),
}

impl Found {
    pub fn at(path: &Path, links: Links) -> Result<Found> {
        let status = match fs::status(path, Links::Keep)? {
            Some(link) if link.is_link() && links == Links::Keep && !path.is_dir() => return Ok(Found::Link),
            Some(link) if link.is_link() => fs::status(path, Links::Follow)?,
            status => status,
        };
        Ok(match status {
            None => Found::Nothing,
            Some(status) if status.is_file() => Found::File(status),
            Some(Status { kind: Kind::Directory, .. }) => bail!("{} is a directory", path.display()),
            Some(status) => Found::Special(status),
        })
    }

    pub fn exists(&self) -> bool {
        !matches!(self, Found::Nothing)
    }
}

impl RegularFile {
    pub fn plan(self, job: &Reader, found: Found) -> Result<Plan> {
        let has_flags = self.flags.as_ref().is_some_and(|flags| !flags.is_empty());
        refuse_on_windows([("attrs", has_flags), ("selinux", !self.label.is_empty())])?;
        if job.host().expects_removal(&self.path) {
            return self.plan_creation(job);
        }
        match (found, &self.contents) {
            (Found::Nothing, _) => self.plan_creation(job),
            (Found::Link, None) => {
                let link = paths::existing(&self.path, Links::Keep)?;
                self.plan_attributes(job, link)
            }
            (Found::Link, Some(contents)) => {
                let shown = self.diff_from_link(job, contents)?;
                Ok(self.plan_writing(job, map! { "diff" => shown }, false))
            }
            (Found::File(status), Some(contents)) if !contents.is_in(job, &self.path, &status)? => {
                self.plan_replacement(job, status)
            }
            (Found::Special(_), Some(_)) => bail!("{} is not a regular file", self.path.display()),
            (Found::File(status) | Found::Special(status), _) => self.plan_attributes(job, status),
        }
    }

    fn diff_from_link(&self, job: &Reader, contents: &Contents) -> Result<String> {
        let is_small =
            fs::status(&self.path, Links::Follow)?.is_some_and(|end| end.is_file() && end.size <= diff::LARGEST);
        // A link that must not be followed can still be replaced.
        let old = if is_small && !self.hide_changes { fs::read_if_exists(&self.path).ok().flatten() } else { None };
        Ok(match old.zip(contents.for_diff(job)?) {
            Some((old, new)) if old != new => diff::unified(&old, &new),
            _ => "Replace symbolic link with regular file".into(),
        })
    }

    pub fn plan_attributes(self, job: &Reader, status: Status) -> Result<Plan> {
        let ownership = self.wanted.differences(&status);
        let (mut changes, chown) = (ownership.clone(), !ownership.is_empty());
        changes.extend(self.flag_changes(&status)?);
        changes.extend(if status.is_link() { None } else { self.label.changes(&self.path)? });
        if changes.is_empty() {
            return Ok(Plan::unchanged(format!("File {} is in the correct state", self.path.display())));
        }
        let comment = self.wanted.forecast(job, format!("File {} would be updated", self.path.display()));
        Ok(Plan::change(comment, changes.clone(), move |job| {
            let attributes = self.wanted.attributes()?;
            self.unlock(job)?;
            if chown {
                fs::set_attributes(job.permit(), &self.path, attributes, self.links)?;
            }
            if !status.is_link() {
                self.label.apply(job, &self.path)?;
            }
            self.set_flags(job)?;
            Ok(Outcome::changed(format!("File {} updated", self.path.display()), changes))
        }))
    }

    fn plan_replacement(self, job: &Reader, status: Status) -> Result<Plan> {
        let Some(contents) = &self.contents else { return self.plan_attributes(job, status) };
        let needs_text = (!self.hide_changes || self.tolerance.is_set()) && status.size <= diff::LARGEST;
        let texts = if needs_text {
            fs::read_if_exists(&self.path)?.zip(contents.for_diff(job)?)
        } else {
            contents.check_available(job)?;
            None
        };
        let shown = match &texts {
            _ if self.hide_changes => diff::HIDDEN.into(),
            Some((old, new)) => diff::unified(old, new),
            None => diff::TOO_LARGE.into(),
        };
        let mut changes = map! { "diff" => shown };
        changes.extend(self.wanted.differences(&status));
        changes.extend(self.flag_changes(&status)?);
        changes.extend(self.label.changes(&self.path)?);
        let overlooked =
            self.tolerance.is_set() && texts.is_some_and(|(old, new)| self.tolerance.overlooks(&old, &new));
        Ok(self.plan_writing(job, changes, overlooked))
    }

    fn plan_writing(mut self, job: &Reader, changes: Map, overlooked: bool) -> Plan {
        let comment = self.wanted.forecast(job, format!("File {} would be updated", self.path.display()));
        Plan::change(comment, changes.clone(), move |job| {
            let _verified = self.verify_signature(job)?;
            if let Some(veto) = self.veto(job)? {
                return Ok(veto);
            }
            if self.path.is_file() {
                backup::keep(job, &self.path, self.backup.as_deref())?;
                self.unlock(job)?;
            }
            self.write(job)?;
            let mut outcome = Outcome::changed(format!("File {} updated", self.path.display()), changes);
            if overlooked {
                outcome.extra.insert("skip_req", true);
            }
            Ok(outcome)
        })
    }

    fn plan_creation(self, job: &Reader) -> Result<Plan> {
        let mut forecast = map! { "newfile" => &self.path };
        if let Some(contents) = &self.contents {
            // A dry run does not download a file just to say that it is new.
            if !self.source.as_ref().is_some_and(Source::is_remote) {
                contents.check_available(job)?;
            }
            if self.new_file_diff {
                let shown = contents.for_diff(job)?.map_or(diff::TOO_LARGE.into(), |new| diff::unified(b"", &new));
                forecast = map! { "diff" => if self.hide_changes { diff::HIDDEN.into() } else { shown } };
            }
        }
        let shown = forecast.get("diff").cloned().unwrap_or_else(|| "New file".into());
        let parent = self.path.parent().filter(|_| self.makedirs).map(|parent| Foreseen::Directory(parent.to_owned()));
        let file = Foreseen::File(self.path.clone());
        let comment = self.wanted.forecast(job, format!("File {} would be created", self.path.display()));
        let plan = Plan::change(comment, forecast, move |job| self.create(job, shown)).foreseeing(file);
        Ok(parent.into_iter().fold(plan, Plan::foreseeing))
    }

    fn create(mut self, job: &Writer, shown: Value) -> Result<Outcome> {
        self.contents.iter().try_for_each(|contents| contents.check_available(job))?;
        let _verified = self.verify_signature(job)?;
        if let Some(veto) = self.veto(job)? {
            return Ok(veto);
        }
        let dir_mode = self.dir_mode.or(self.wanted.mode.map(Mode::for_parents));
        paths::provide_parent(job, &self.path, self.makedirs, self.wanted.with_mode(dir_mode).attributes()?)?;
        let (made, labelled) = self.write(job)?;
        let mut changes = match self.contents {
            Some(_) => map! { "diff" => shown },
            None => map! { "new" => format!("file {} created", self.path.display()) },
        };
        // Salt reports the mode whenever it has had to widen that of its own temporary file.
        let first_mode = if self.source.is_some() || self.wanted.mode.is_some() { 0o600 } else { made.mode };
        changes.extend(self.wanted.departures(&made, first_mode));
        changes.extend(labelled);
        Ok(Outcome::changed(format!("File {} updated", self.path.display()), changes))
    }

    /// Returns the new file's status, and what has changed of its label.
    fn write(&self, job: &Writer) -> Result<(Status, Option<(&'static str, Map)>)> {
        let how = Replacing { attributes: self.wanted.attributes()?, links: self.links, keep_hard_links: false };
        let status = self.contents.as_ref().unwrap_or(&Contents::Bytes(Vec::new())).write(job, &self.path, how)?;
        let labelled = self.label.apply(job, &self.path)?;
        self.set_flags(job)?;
        if let Some(Source::Remote(url)) = self.source.as_ref().filter(|_| self.discard_download) {
            Download::of(job, url).discard()?;
        }
        Ok((status, labelled))
    }

    /// Checks a private copy, which then stands for the contents: the source could change after the check.
    fn verify_signature(&mut self, job: &Writer) -> Result<Option<TempPath>> {
        let Some((signed, contents)) = self.signed.as_ref().zip(self.contents.as_ref()) else { return Ok(None) };
        let copy = sources::draft(job, "")?.into_temp_path();
        contents.write(job, &copy, Replacing::default())?;
        signed.verify(job, &copy, &format_args!("the contents for {}", self.path.display()))?;
        self.contents = Some(Contents::Other(Source::Local(copy.to_path_buf()), Fetching::default()));
        Ok(Some(copy))
    }

    /// The failure to report if `check_cmd` rejects the new contents.
    fn veto(&self, job: &Writer) -> Result<Option<Outcome>> {
        let attributes = self.wanted.attributes()?;
        let commands: Vec<&String> = self.check.check_cmd.0.iter().filter(|line| !line.is_empty()).collect();
        let Some(contents) = self.contents.as_ref().filter(|_| !commands.is_empty()) else { return Ok(None) };
        let folder = self.check.tmp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let copy = tempfile::Builder::new().prefix("brine-check-").suffix(&self.check.tmp_ext).tempfile_in(&folder);
        let copy =
            copy.context(|| format!("cannot make a copy for check_cmd in {}", folder.display()))?.into_temp_path();
        // Only its owner may read the copy: the real file may count on its directory for that.
        let attributes = Attributes { mode: attributes.mode.map(|mode| mode & 0o700), ..attributes };
        contents.write(job, &copy, Replacing { attributes, links: Links::Keep, keep_hard_links: false })?;
        let shell = job.grain::<Option<String>>("shell")?.unwrap_or_else(process::default_shell);
        let quoted = Dialect::of(&shell)?.quote(&copy.to_string_lossy())?;
        for line in commands {
            let output = Command::in_shell(&shell, &format!("{} {quoted}", line.trim_end()))?.run(job.permit())?;
            if !output.succeeded() {
                let said = [&output.stdout, &output.stderr].map(|text| process::decode_output(text)).concat();
                let comment = format!("check_cmd rejected the new contents with status {}\n{said}", output.code);
                return Ok(Some(Outcome {
                    extra: map! { "skip_watch" => true },
                    ..Outcome::failed(comment.trim_end())
                }));
            }
        }
        Ok(None)
    }

    /// The flags to add and to remove. `e` is the file system's own business.
    fn flag_steps(&self) -> Result<Option<(String, String)>> {
        let Some(wanted) = &self.flags else { return Ok(None) };
        let current = fs::flags::get(&self.path)?;
        let lacking = |these: &str, those: &str| -> String {
            these.chars().filter(|flag| *flag != 'e' && !those.contains(*flag)).collect()
        };
        let steps = (lacking(wanted, &current), lacking(&current, wanted));
        Ok(Some(steps).filter(|(add, remove)| !add.is_empty() || !remove.is_empty()))
    }

    fn flag_changes(&self, status: &Status) -> Result<Option<(&'static str, Map)>> {
        if !status.is_file() || self.flag_steps()?.is_none() {
            return Ok(None);
        }
        Ok(Some(("attrs", map! { "old" => fs::flags::get(&self.path)?, "new" => self.flags.clone() })))
    }

    fn set_flags(&self, job: &Writer) -> Result<()> {
        self.flag_steps()?.map_or(Ok(()), |(add, remove)| fs::flags::change(job.permit(), &self.path, &add, &remove))
    }

    /// Lifts "immutable" and "append only" from a file whose flags this state manages.
    fn unlock(&self, job: &Writer) -> Result<()> {
        if self.flags.is_some() && fs::flags::get(&self.path)?.contains(['i', 'a']) {
            fs::flags::change(job.permit(), &self.path, "", "ia")?;
        }
        Ok(())
    }
}
