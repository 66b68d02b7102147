//! `file.serialize` and `file.decode`: files made from data.

use brine_data::args::{OneOrMany, Unsupported};
use brine_data::merge::{self, Lists};
use brine_data::{Arguments, FromValue, Map, Result, Value, bail, base64, digest, error, map, python};
use brine_render::Table;
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::fs::{self, Attributes, Links};
use brine_system::with_line_endings;

use crate::families::file::contents::Contents;
use crate::families::file::encoding::{Encoding, Unencodable};
use crate::families::file::paths;
use crate::families::file::regular::{Check, Found, RegularFile};
use crate::families::file::wanted::{Mode, Wanted};
use crate::families::slsutil::serializers;
use crate::{Plan, Reader, sources, state};

#[derive(Arguments)]
struct Serialize {
    name: String,
    dataset: Option<Value>,
    /// A pillar key that holds the data.
    dataset_pillar: Option<String>,
    user: Option<Value>,
    group: Option<Value>,
    mode: Option<Mode>,
    /// `minion` keeps a copy of the old file under `cachedir`.
    backup: Option<String>,
    #[arg(default)]
    makedirs: bool,
    #[arg(default = true)]
    show_changes: bool,
    #[arg(default = true)]
    create: bool,
    /// Merge the data into what the file holds.
    #[arg(default)]
    merge_if_exists: bool,
    /// With an encoding, YAML has characters outside ASCII as they are, not escaped.
    encoding: Option<Encoding>,
    #[arg(default = "strict")]
    encoding_errors: Unencodable,
    /// `yaml` (the default), `json`, `toml`, `configparser` or `msgpack`.
    serializer: Option<String>,
    /// For YAML `default_flow_style`, `allow_unicode`, `indent`, `width`, `explicit_start` and
    /// `sort_keys`; for JSON `indent`, `sort_keys`, `ensure_ascii` and `separators`.
    serializer_opts: OneOrMany<Map>,
    _deserializer_opts: Unsupported,
    #[arg(flatten)]
    check: Check,
    /// An older name of `serializer`.
    formatter: Option<String>,
}

/// Keeps data in a file as YAML, JSON or another format.
#[state(lenient)]
fn serialize(job: &Reader, #[arg(flatten)] state: Serialize) -> Result<Plan> {
    let path = paths::absolute(job, &state.name)?;
    let found = Found::at(&path, Links::Follow)?;
    if !state.create && !found.exists() {
        return Ok(Plan::unchanged(format!("File {} is not present and is not to be created", path.display())));
    }
    let format = match (&state.serializer, &state.formatter) {
        (Some(_), Some(_)) => bail!("give only one of 'serializer' and 'formatter'"),
        (one, other) => one.as_ref().or(other.as_ref()).map_or("yaml".into(), |name| name.to_ascii_lowercase()),
    };
    let mut data = match (&state.dataset, &state.dataset_pillar) {
        (Some(data), Some(_)) if data.is_truthy() => bail!("give only one of 'dataset' and 'dataset_pillar'"),
        (_, Some(key)) => {
            job.lookup(Table::Pillar, key, ":")?.ok_or_else(|| error!("the pillar key '{key}' does not exist"))?
        }
        (Some(data), None) => data.clone(),
        (None, None) => bail!("give 'dataset' or 'dataset_pillar'"),
    };
    let old_bytes = if state.merge_if_exists { fs::read_if_exists(&path)? } else { None };
    let old = old_bytes.map(|bytes| parse(&format, &state, &bytes)).transpose()?.filter(|old| !old.is_null());
    if let (Some(Value::Map(old)), Value::Map(new)) = (&old, &data) {
        let mut merged = old.clone();
        merge::update(&mut merged, new, Lists::Replace);
        data = merged.into();
    }
    // A file that holds the data already keeps its own layout and comments.
    let settled = old.as_ref().is_some_and(|old| python::equal(old, &data));
    let file = RegularFile {
        contents: if settled { None } else { Some(Contents::Bytes(write(&format, &data, &state)?)) },
        wanted: Wanted::new(job, state.user, state.group, state.mode)?,
        path,
        makedirs: state.makedirs,
        backup: state.backup.filter(|backup| !backup.is_empty()),
        hide_changes: !state.show_changes,
        check: state.check,
        ..RegularFile::default()
    };
    let mut plan = file.plan(job, found)?;
    if let (Plan::Change(change), Some(Value::Map(old)), Value::Map(new)) = (&mut plan, old, data)
        && !settled
        && state.show_changes
    {
        change.changes.insert("diff", differences(&old, &new));
        let apply = std::mem::replace(&mut change.apply, Box::new(|_| Ok(Outcome::unchanged(""))));
        change.apply = Box::new(move |job| {
            let mut outcome = apply(job)?;
            if let Some(diff) = outcome.changes.get_mut("diff") {
                *diff = differences(&old, &new).into();
            }
            Ok(outcome)
        });
    }
    Ok(plan)
}

/// `old` and `new` for each value that a merge has changed.
fn differences(old: &Map, new: &Map) -> Map {
    let difference = |(key, new): (&Value, &Value)| match (old.get(key), new) {
        (Some(old), new) if python::equal(old, new) => None,
        (Some(Value::Map(old)), Value::Map(new)) => Some((key.clone(), differences(old, new))),
        (old, new) => Some((key.clone(), map! { "old" => old.cloned().unwrap_or("<_null_>".into()), "new" => new })),
    };
    new.iter().filter_map(difference).collect()
}

fn parse(format: &str, state: &Serialize, bytes: &[u8]) -> Result<Value> {
    let parsed = match state.encoding {
        _ if bytes.trim_ascii().is_empty() => Ok(Value::Null),
        Some(encoding) => serializers::deserialize(format, encoding.decode(bytes)?.as_bytes()),
        None => serializers::deserialize(format, bytes),
    };
    parsed.map_err(|error| error.within(&state.name))
}

fn write(format: &str, data: &Value, state: &Serialize) -> Result<Vec<u8>> {
    let mut options = match format {
        "yaml" => map! { "default_flow_style" => false, "allow_unicode" => state.encoding.is_some() },
        "json" => map! { "indent" => 2, "separators" => vec![",", ": "], "sort_keys" => true },
        _ => Map::new(),
    };
    options.extend(state.serializer_opts.0.iter().flatten());
    match serializers::serialize(format, data, options)? {
        Value::Bytes(bytes) => Ok(bytes),
        text => {
            state.encoding.unwrap_or_default().encode(&with_line_endings(&format!("{text}\n")), state.encoding_errors)
        }
    }
}

/// Keeps a file whose contents are given in base64.
#[state]
fn decode(
    job: &Reader,
    name: String,
    encoded_data: Option<String>,
    /// A pillar key that holds the encoded data.
    contents_pillar: Option<String>,
    #[arg(default = "base64")] encoding_type: String,
    /// The hash by which the changes name the old and new contents.
    #[arg(default = "md5")]
    checksum: String,
) -> Result<Plan> {
    let path = paths::absolute(job, &name)?;
    let encoded = match (encoded_data, contents_pillar) {
        _ if encoding_type != "base64" => bail!("the only encoding_type is base64"),
        (Some(data), None) => data,
        (None, Some(key)) => {
            let found = job.lookup(Table::Pillar, &key, ":")?;
            String::from_value(found.ok_or_else(|| error!("the pillar key '{key}' does not exist"))?)?
        }
        _ => bail!("give one of 'encoded_data' and 'contents_pillar'"),
    };
    let bytes = base64::decode(encoded.as_bytes())?;
    let old = if path.exists() { Some(sources::hash_file(&checksum, &path)?) } else { None };
    let new = digest::hex(&checksum, &bytes)?;
    if old.as_ref() == Some(&new) {
        return Ok(Plan::unchanged(format!("File {name} is in the correct state")));
    }
    let foreseen = Foreseen::File(path.clone());
    let plan = Plan::change(format!("File {name} would be written"), Map::new(), move |job| {
        fs::replace(job.permit(), &path, &bytes, Attributes::default())?;
        Ok(Outcome::changed(format!("File {name} updated"), map! { "old" => old, "new" => new }))
    });
    Ok(plan.foreseeing(foreseen))
}
