//! The steps of `file.managed`, from which the states of a tree build their own.

use std::io::Write;
use std::path::{Path, PathBuf};

use brine_data::args::{Binary, NoEffect, OneOrMany};
use brine_data::{Arguments, Context, FromValue, Map, Result, Value, bail, map};
use brine_state::{Outcome, Verdict};
use brine_system::fs::{self, Links};
use brine_system::private;

use super::paths;
use crate::families::cp::cache;
use crate::families::file::contents::Contents;
use crate::families::file::diff::Tolerance;
use crate::families::file::encoding::{Encoding, Unencodable};
use crate::families::file::regular::{Found, RegularFile};
use crate::families::file::selinux::Parts;
use crate::families::file::wanted::{Mode, Wanted, group_name, user_name};
use crate::families::user::Given;
use crate::platform::AccessRights;
use crate::sources::{self, Checksum, Fetching, Signature, Signers, Source, Verification};
use crate::{Plan, Reader, Writer, function};

#[derive(Arguments)]
struct Permissions {
    user: Option<Value>,
    group: Option<Value>,
    mode: Given<Mode>,
    /// The file's attributes, by the letters of `lsattr`.
    attrs: Option<String>,
}

impl Permissions {
    fn for_file(self, job: &Reader, name: &str, follow_symlinks: bool, label: Parts) -> Result<RegularFile> {
        Ok(RegularFile {
            path: paths::absolute(job, name)?,
            wanted: Wanted::new(job, self.user, self.group, self.mode.0)?,
            flags: self.attrs,
            links: Links::followed_if(follow_symlinks),
            label: label.into(),
            ..RegularFile::default()
        })
    }
}

/// Sets the owner, mode, attributes and label of a file or directory, except in a dry run. Gives the state's return
/// `ret` with the changes, and what the owner and mode were.
#[function]
fn check_perms(
    job: &Writer,
    name: String,
    ret: Given<Map>,
    #[arg(flatten)] permissions: Permissions,
    #[arg(default)] follow_symlinks: bool,
    #[arg(flatten)] label: Parts,
) -> Result<Vec<Map>> {
    let mut file = permissions.for_file(job, &name, follow_symlinks, label)?;
    let status = paths::existing(&file.path, file.links)?;
    let mut before = map! {
        "luser" => user_name(job, status.uid)?,
        "lgroup" => group_name(job, status.gid)?,
        "lmode" => Mode(status.mode),
    };
    before.extend(file.wanted.differences(&status).into_iter().map(|(key, new)| (format!("c{key}"), new)));
    file.flags.take_if(|_| !status.is_file());
    let mut outcome = conclude(job, file.plan_attributes(job, status))?;
    let ret = ret.0.unwrap_or_default();
    if outcome.verdict != Verdict::Failed {
        outcome.comment = ret.get("comment").and_then(Value::as_str).unwrap_or_default().to_owned();
    }
    Ok(vec![added_to(ret, name, outcome), before])
}

#[derive(Arguments)]
struct Preparation {
    name: String,
    template: Given<String>,
    source: Given<String>,
    source_hash: Option<String>,
    source_hash_name: Option<String>,
    #[arg(flatten)]
    permissions: Permissions,
    saltenv: Option<String>,
    context: Given<Map>,
    defaults: Given<Map>,
    #[arg(default)]
    skip_verify: bool,
    #[arg(default = true)]
    verify_ssl: bool,
    #[arg(default)]
    use_etag: bool,
    source_hash_sig: Signature,
    #[arg(flatten)]
    signers: Signers,
    _ignore_ordering: NoEffect,
    _ignore_whitespace: NoEffect,
    _ignore_comment_characters: NoEffect,
    /// Further variables of the template.
    #[arg(extra)]
    kwargs: Map,
}

/// Fetches and renders a source for `file.manage_file`. Gives the path of the result, its hash, and empty text or
/// else what went wrong.
#[function]
fn get_managed(job: &Writer, #[arg(flatten)] preparation: Preparation) -> Result<Vec<Value>> {
    Ok(match preparation.carry_out(job) {
        Ok((path, hash)) => vec![path.into(), hash.into(), "".into()],
        Err(cause) => vec!["".into(), Map::new().into(), cause.to_string().into()],
    })
}

impl Preparation {
    fn carry_out(self, job: &Writer) -> Result<(PathBuf, Map)> {
        let Some(address) = self.source.0 else { return Ok(Default::default()) };
        self.signers.check_use(&[&self.source_hash_sig])?;
        let source = Source::parse(job, &address, self.saltenv.clone())?;
        let verification = Verification {
            hash: self.source_hash,
            hash_name: self.source_hash_name,
            skip: self.skip_verify,
            use_etag: self.use_etag,
            insecure_tls: !self.verify_ssl,
            saltenv: self.saltenv,
            hash_signature: self.source_hash_sig,
            signers: self.signers,
        };
        let fetching = verification.of(job, &source, Path::new(&self.name))?;
        let path = match self.template.0 {
            None => cache::store(job, &source, &fetching)?.ok_or_else(|| source.not_found())?,
            Some(engine) => {
                let Permissions { user, group, mode, attrs } = self.permissions;
                let mut variables = map! {
                    "name" => self.name, "source" => address, "user" => user, "group" => group, "mode" => mode.0,
                    "attrs" => attrs,
                };
                variables.extend(self.kwargs.into_iter().chain(sources::variables(self.defaults.0, self.context.0)));
                keep_rendered(job, &source.render(job, source.read(job, &fetching)?, &engine, &variables)?)?
            }
        };
        let hash = Checksum::parse(&sources::hash_file("sha256", &path)?)?;
        Ok((path, hash.to_map()))
    }
}

fn rendered_folder(job: &Reader) -> PathBuf {
    job.config().cache_dir().join("rendered")
}

fn keep_rendered(job: &Reader, contents: &[u8]) -> Result<PathBuf> {
    let folder = rendered_folder(job);
    private::create_dir(&folder)?;
    let keep = || {
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(contents)?;
        std::io::Result::Ok(file.keep()?.1)
    };
    keep().context(|| format!("cannot write in {}", folder.display()))
}

#[derive(Arguments)]
struct Placement {
    name: String,
    /// A local file that holds the source already, as `file.get_managed` gives it.
    sfn: Given<PathBuf>,
    /// The state's return so far.
    ret: Given<Map>,
    source: Given<String>,
    /// The `hsum` that the source must have, unless it is in the tree.
    source_sum: Given<Map>,
    #[arg(flatten)]
    permissions: Permissions,
    saltenv: Option<String>,
    backup: Given<String>,
    #[arg(default)]
    makedirs: bool,
    /// `file.get_managed` has rendered it.
    _template: NoEffect,
    #[arg(default = true)]
    show_changes: bool,
    contents: Option<Value>,
    dir_mode: Given<Mode>,
    #[arg(default = true)]
    follow_symlinks: bool,
    #[arg(default)]
    skip_verify: bool,
    /// Take the source's mode.
    #[arg(default)]
    keep_mode: bool,
    encoding: Given<Encoding>,
    #[arg(default = "strict")]
    encoding_errors: Unencodable,
    #[arg(flatten)]
    label: Parts,
    #[arg(default = true)]
    verify_ssl: bool,
    #[arg(default)]
    use_etag: bool,
    signature: Signature,
    /// `file.get_managed` has checked it.
    source_hash_sig: Signature,
    #[arg(flatten)]
    signers: Signers,
    #[arg(default)]
    ignore_ordering: bool,
    #[arg(default)]
    ignore_whitespace: bool,
    ignore_comment_characters: OneOrMany<String>,
    #[arg(default)]
    new_file_diff: bool,
    #[arg(flatten)]
    _rights: AccessRights,
}

/// Does what `file.managed` does once a template is rendered, except in a dry run. Gives `ret` with the result.
#[function(lenient)]
fn manage_file(job: &Writer, #[arg(flatten)] mut placement: Placement) -> Result<Map> {
    let (name, ret) = (placement.name.clone(), placement.ret.0.take().unwrap_or_default());
    let spent = placement.sfn.0.clone().filter(|sfn| sfn.parent() == Some(&rendered_folder(job)));
    let outcome = conclude(job, placement.plan(job))?;
    spent.iter().try_for_each(|spent| fs::remove(job.permit(), spent).map(drop))?;
    Ok(added_to(ret, name, outcome))
}

impl Placement {
    fn plan(self, job: &Reader) -> Result<Plan> {
        self.signers.check_use(&[&self.signature, &self.source_hash_sig])?;
        let mut fetching = Fetching { checksum: None, insecure_tls: !self.verify_ssl };
        let mut file = RegularFile {
            signed: self.signers.demand(&self.signature, fetching.clone()),
            makedirs: self.makedirs,
            dir_mode: self.dir_mode.0,
            backup: self.backup.0,
            hide_changes: !self.show_changes,
            new_file_diff: self.new_file_diff,
            tolerance: Tolerance {
                ordering: self.ignore_ordering,
                whitespace: self.ignore_whitespace,
                comment_marks: self.ignore_comment_characters.0,
            },
            ..self.permissions.for_file(job, &self.name, self.follow_symlinks, self.label)?
        };
        if let Some(contents) = self.contents {
            file.contents = Some(Contents::Bytes(match (contents, self.encoding.0) {
                (Value::Str(text), Some(encoding)) => encoding.encode(&text, self.encoding_errors)?,
                (contents, _) => Binary::from_value(contents)?.0,
            }));
        } else if let Some(address) = self.source.0 {
            let source = Source::parse(job, &address, self.saltenv)?;
            if !matches!(source, Source::Tree { .. }) && !self.skip_verify && !self.use_etag {
                let hash = self.source_sum.0.as_ref().and_then(|sum| sum.get("hsum"));
                fetching.checksum = hash.map(|hash| Checksum::parse(&hash.to_string())).transpose()?;
                if source.is_remote() && fetching.checksum.is_none() {
                    bail!("there is no source_sum to check {source} against");
                }
            }
            if self.keep_mode {
                file.wanted.mode = Contents::mode_of(job, &source)?.map(Mode);
            }
            file.contents = Some(Contents::of(job, self.sfn.0.map_or(source.clone(), Source::Local), fetching)?);
            file.source = Some(source);
        }
        let found = Found::at(&file.path, file.links)?;
        file.plan(job, found)
    }
}

/// A state that calls these functions counts on a failure in the return, and on a dry run changing nothing.
fn conclude(job: &Writer, plan: Result<Plan>) -> Result<Outcome> {
    Ok(match plan {
        Ok(Plan::Change(change)) if job.option("test")? => {
            Outcome::new(Verdict::WouldChange, change.comment, change.changes)
        }
        plan => plan.and_then(|plan| paths::carry_out(job, plan)).unwrap_or_else(Outcome::failed),
    })
}

/// Keeps the name, the changes and any failure that `ret` has.
fn added_to(mut ret: Map, name: String, mut outcome: Outcome) -> Map {
    let mut changes = ret.get("changes").and_then(Value::as_map).cloned().unwrap_or_default();
    changes.extend(std::mem::take(&mut outcome.changes));
    if ret.get("result") == Some(&Value::Bool(false)) {
        outcome.verdict = Verdict::Failed;
    }
    let name = ret.get("name").cloned().unwrap_or(name.into());
    ret.extend(outcome.with_changes(changes).into_map(name));
    ret
}
