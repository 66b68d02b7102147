//! `file.managed`.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use brine_data::args::{self, OneOrMany};
use brine_data::{Arguments, Map, Result, Value, bail, error, map};
use brine_render::Table;
use brine_system::LINE_ENDING;
use brine_system::fs::Links;

use crate::families::beacons::WithBeacon;
use crate::families::file::contents::Contents;
use crate::families::file::diff::Tolerance;
use crate::families::file::encoding::{Encoding, Unencodable};
use crate::families::file::paths;
use crate::families::file::regular::{Check, Found, RegularFile};
use crate::families::file::selinux::WantedLabel;
use crate::families::file::wanted::{Mode, ModeChoice, Wanted};
use crate::platform::AccessRights;
use crate::sources::{self, Fetching, Signature, Signers, Source, Sources, Verification};
use crate::{Plan, Reader, state};

#[derive(Arguments)]
struct Managed {
    name: String,
    /// A `salt://`, `file://` or HTTP(S) address or a path, or a list of which the first that exists is used.
    source: Sources,
    /// For a download: a hash, or the address of a file of hashes.
    source_hash: Option<String>,
    /// The name to look for in that file.
    source_hash_name: Option<String>,
    /// Keep a download in the cache afterwards.
    #[arg(default = true)]
    keep_source: bool,
    user: Option<Value>,
    group: Option<Value>,
    /// In octal, or `keep` for the source's mode.
    #[arg(default)]
    mode: ModeChoice,
    /// The file's attributes, by the letters of `lsattr`.
    attrs: Option<String>,
    /// `jinja` or `py`. Arguments that the state does not know are variables of the template too.
    template: Option<String>,
    #[arg(default)]
    makedirs: bool,
    /// For the directories that `makedirs` creates. By default it follows from `mode`.
    dir_mode: Option<Mode>,
    /// Variables for the template. They win over `defaults`.
    context: Option<Map>,
    /// If false, an existing file keeps its contents.
    #[arg(default = true)]
    replace: bool,
    defaults: Option<Map>,
    /// `minion` keeps a copy of the old file under `cachedir`.
    backup: Option<String>,
    #[arg(default = true)]
    show_changes: bool,
    /// If false, a missing file is left missing.
    #[arg(default = true)]
    create: bool,
    #[arg(flatten)]
    inline: Inline,
    /// If false, a symbolic link at `name` is replaced with a file.
    #[arg(default = true)]
    follow_symlinks: bool,
    #[arg(flatten)]
    check: Check,
    /// Accept a download without a hash.
    #[arg(default)]
    skip_verify: bool,
    #[arg(default = true)]
    verify_ssl: bool,
    /// Accept a download without a hash, and fetch it again when its ETag changes.
    #[arg(default)]
    use_etag: bool,
    /// Write a change of line order, but do not count it for `watch` and `onchanges`.
    #[arg(default)]
    ignore_ordering: bool,
    /// The same for white space around lines.
    #[arg(default)]
    ignore_whitespace: bool,
    /// The same for comments that start with these.
    ignore_comment_characters: OneOrMany<String>,
    /// Show a new file's contents as a diff.
    #[arg(default)]
    new_file_diff: bool,
    /// An older name of `show_changes`.
    #[arg(default = true)]
    show_diff: bool,
    /// An older name of `user`.
    owner: Option<Value>,
    /// Parts of the SELinux label: `seuser`, `serole`, `setype` and `serange`.
    #[arg(default)]
    selinux: WantedLabel,
    /// True if the contents must bear a GPG signature, or the address of a detached one.
    signature: Signature,
    /// True if the file of hashes must be clear-signed, or the address of a detached signature for it.
    source_hash_sig: Signature,
    #[arg(flatten)]
    signers: Signers,
    #[arg(flatten)]
    _beacon: WithBeacon,
    #[arg(flatten)]
    _rights: AccessRights,
}

#[derive(Arguments)]
struct Inline {
    /// The text, or a list of its lines.
    contents: Option<Value>,
    /// A pillar key, or a list of them, that holds the text.
    contents_pillar: Option<Value>,
    contents_grains: Option<Value>,
    /// End the text with a newline.
    #[arg(default = true)]
    contents_newline: bool,
    #[arg(default = ":")]
    contents_delimiter: String,
    /// For `contents` and its kin. By default UTF-8.
    #[arg(default)]
    encoding: Encoding,
    /// `strict`, `ignore`, `replace` or `xmlcharrefreplace`.
    #[arg(default = "strict")]
    encoding_errors: Unencodable,
    #[arg(default = true)]
    allow_empty: bool,
}

/// Keeps a file's contents, owner and mode as given. The contents come from `source`, perhaps as a template, or
/// from `contents`, the pillar or the grains. Without any of them only the owner and mode are managed.
#[state(lenient)]
fn managed(job: &Reader, #[arg(flatten)] state: Managed) -> Result<Plan> {
    let mut state = state;
    state.signers.check_use(&[&state.signature, &state.source_hash_sig])?;
    let path = paths::absolute(job, &state.name)?;
    let template = Template::new(state.template.take(), state.defaults.take(), state.context.take());
    let inline = state.inline.text(job, &state)?;
    let links = Links::followed_if(state.follow_symlinks);
    let found = match Found::at(&path, links) {
        Ok(found) => found,
        Err(obstacle) => return paths::unless_removed(job, &path, obstacle),
    };
    if !state.create && !found.exists() {
        return Ok(Plan::unchanged(format!("File {} is not present and is not to be created", path.display())));
    }
    let mut file = RegularFile {
        wanted: Wanted::new(job, state.user.or(state.owner), state.group, state.mode.given())?,
        path,
        links,
        flags: state.attrs,
        makedirs: state.makedirs,
        dir_mode: state.dir_mode,
        backup: state.backup.filter(|backup| !backup.is_empty()),
        hide_changes: !(state.show_changes && state.show_diff),
        new_file_diff: state.new_file_diff,
        tolerance: Tolerance {
            ordering: state.ignore_ordering,
            whitespace: state.ignore_whitespace,
            comment_marks: state.ignore_comment_characters.0,
        },
        check: state.check,
        label: state.selinux,
        signed: state.signers.demand(&state.signature, Fetching { checksum: None, insecure_tls: !state.verify_ssl }),
        discard_download: !state.keep_source,
        ..RegularFile::default()
    };
    if !state.replace && found.exists() {
        return file.plan(job, found);
    }
    if let Some(inline) = inline {
        file.contents = Some(Contents::Bytes(state.inline.bytes(job, inline, template.as_ref(), &file.path)?));
    } else if !state.source.is_empty() {
        let mut verification = Verification {
            hash: state.source_hash,
            hash_name: state.source_hash_name,
            skip: state.skip_verify,
            use_etag: state.use_etag,
            insecure_tls: !state.verify_ssl,
            saltenv: None,
            hash_signature: state.source_hash_sig,
            signers: state.signers,
        };
        let chosen = state.source.choose(job, None, &verification.unchecked())?;
        if let Source::Local(local) = &chosen.source
            && !local.exists()
        {
            return paths::awaiting(job, local).map_err(|_| chosen.source.not_found());
        }
        verification.hash = chosen.hash.or(verification.hash);
        let fetching = verification.of(job, &chosen.source, &file.path)?;
        fill(
            job,
            &mut file,
            Origin { source: chosen.source, address: chosen.address, fetching },
            template.as_ref(),
            state.mode,
        )?;
    }
    file.plan(job, found)
}

pub(super) struct Origin {
    pub source: Source,
    /// What a template sees as `source`.
    pub address: String,
    pub fetching: Fetching,
}

pub(super) struct Template {
    engine: String,
    variables: Map,
}

impl Template {
    pub fn new(engine: Option<String>, defaults: Option<Map>, context: Option<Map>) -> Option<Template> {
        let engine = engine.filter(|engine| !matches!(engine.as_str(), "" | "False" | "None"))?;
        Some(Template { engine, variables: sources::variables(defaults, context) })
    }

    /// The state's own variables over `standing` ones, with what `file.accumulated` has gathered for `path`.
    fn variables(&self, job: &Reader, path: &Path, mut standing: Map) -> Map {
        // Python templates find the state's variables in one dictionary.
        standing.extend((self.engine == "py").then(|| ("context", self.variables.clone())));
        standing.extend(self.variables.clone());
        standing.extend(super::accumulated::for_template(job, path).map(|gathered| ("accumulator", gathered)));
        standing
    }
}

/// Gives `file` the contents of `origin`, and its mode if that is to be kept.
pub(super) fn fill(
    job: &Reader,
    file: &mut RegularFile,
    origin: Origin,
    template: Option<&Template>,
    mode: ModeChoice,
) -> Result<()> {
    let Origin { source, address, fetching } = origin;
    file.contents = Some(match template {
        None => Contents::of(job, source.clone(), fetching)?,
        Some(template) => {
            let mut standing = map! {
                "name" => &file.path, "source" => address, "user" => file.wanted.user(), "group" => file.wanted.group(),
                "mode" => file.wanted.mode, "attrs" => file.flags.clone(),
            };
            standing.extend(further_arguments(job));
            let variables = template.variables(job, &file.path, standing);
            Contents::Bytes(source.render(job, source.read(job, &fetching)?, &template.engine, &variables)?)
        }
    });
    if mode == ModeChoice::Keep {
        file.wanted.mode = Contents::mode_of(job, &source)?.map(Mode);
    }
    file.source = Some(source);
    Ok(())
}

/// The running state's arguments that are neither this function's nor the runner's.
fn further_arguments(job: &Reader) -> impl Iterator<Item = (Value, Value)> {
    static KNOWN: LazyLock<HashSet<&str>> =
        LazyLock::new(|| args::signature::<Managed>().into_iter().map(|param| param.name).collect());
    // Templates had a variable `register` before the state language took that name.
    let is_further = |key: &str| key == "register" || !(KNOWN.contains(key) || brine_state::is_global_argument(key));
    let all = job.scope().state.iter().flatten();
    all.filter(move |(key, _)| key.as_str().is_some_and(is_further)).map(|(key, value)| (key.clone(), value.clone()))
}

impl Inline {
    /// The one value that `contents`, `contents_pillar` or `contents_grains` gives.
    fn text(&self, job: &Reader, state: &Managed) -> Result<Option<Value>> {
        let value = match (&self.contents, &self.contents_pillar, &self.contents_grains) {
            (None, None, None) => return Ok(None),
            _ if !state.source.is_empty() => bail!("'source' cannot be combined with 'contents' or its kin"),
            _ if state.mode == ModeChoice::Keep => bail!("'mode: keep' needs a source to take the mode from"),
            (Some(contents), None, None) => contents.clone(),
            (None, Some(keys), None) => self.look_up(job, Table::Pillar, keys)?,
            (None, None, Some(keys)) => self.look_up(job, Table::Grains, keys)?,
            _ => bail!("give only one of 'contents', 'contents_pillar' and 'contents_grains'"),
        };
        if !value.is_null() && !value.is_truthy() && !self.allow_empty {
            bail!("the contents are empty, and allow_empty is False");
        }
        Ok(Some(value).filter(|value| !value.is_null()))
    }

    fn look_up(&self, job: &Reader, table: Table, keys: &Value) -> Result<Value> {
        let one = |key: &Value| {
            let kind = if table == Table::Pillar { "pillar key" } else { "grain" };
            let found = job.lookup(table, &key.to_string(), &self.contents_delimiter)?;
            found.ok_or_else(|| error!("the {kind} '{key}' does not exist"))
        };
        let Value::List(keys) = keys else { return one(keys) };
        let parts = keys.iter().map(|key| Ok(one(key)?.to_string())).collect::<Result<Vec<_>>>()?;
        Ok(parts.join("\n").into())
    }

    fn bytes(&self, job: &Reader, value: Value, template: Option<&Template>, path: &Path) -> Result<Vec<u8>> {
        let parts = match value {
            Value::Bytes(bytes) if sources::looks_binary(&bytes) || std::str::from_utf8(&bytes).is_err() => {
                return if template.is_some() {
                    Err(error!("binary contents cannot be a template"))
                } else {
                    Ok(bytes)
                };
            }
            Value::Bytes(bytes) => vec![String::from_utf8_lossy(&bytes).into_owned()],
            Value::List(items) if items.is_empty() => bail!("the contents are an empty list"),
            Value::List(items) => items.iter().map(Value::to_string).collect(),
            Value::Str(text) => vec![text],
            other => vec![other.to_string()],
        };
        let mut text = String::with_capacity(parts.iter().map(|part| part.len() + 1).sum());
        for line in parts.iter().flat_map(|part| part.lines()) {
            text.extend([line, LINE_ENDING]);
        }
        if !self.contents_newline {
            text.truncate(text.trim_end_matches(LINE_ENDING).len());
        }
        if let Some(template) = template {
            let label = format!("the contents of {}", path.display());
            text =
                sources::render_text(job, &label, &text, &template.engine, &template.variables(job, path, Map::new()))?;
        }
        self.encoding.encode(&text, self.encoding_errors)
    }
}
