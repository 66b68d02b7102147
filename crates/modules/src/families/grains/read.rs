//! The functions that read grains.

use brine_data::args::NoEffect;
use brine_data::{Map, Result, Value, path};
use brine_render::Table;

use super::select::{self, Layers};
use crate::{Function, Reader, function};

pub(super) const ALL: &[Function] = &[GET, HAS_VALUE, EQUALS, ITEMS, ITEM, LS, FILTER_BY];

/// The grain at a key path such as `ip4_interfaces:eth0`, or `default`.
#[function(tracked, alias = "fetch")]
fn get(
    job: &Reader,
    key: Value,
    #[arg(default = "")] default: Value,
    #[arg(default = ":")] delimiter: String,
    _ordered: NoEffect,
) -> Result<Value> {
    Ok(select::lookup(job, Table::Grains, &key, &delimiter)?.unwrap_or(default))
}

/// Whether there is a grain at the key path, even an empty one.
#[function(tracked)]
fn has_value(job: &Reader, key: Value) -> Result<bool> {
    Ok(select::lookup(job, Table::Grains, &key, path::DELIMITER)?.is_some())
}

/// Whether the grain at the key path, written as text, is `value`.
#[function(tracked)]
fn equals(job: &Reader, key: Value, value: Value) -> Result<bool> {
    Ok(get(job, key, "".into(), path::DELIMITER.into(), NoEffect)?.to_string() == value.to_string())
}

/// All grains.
#[function(tracked, out = "nested")]
fn items(
    job: &Reader,
    /// Hide the host's names and the end of its serial number.
    #[arg(default)]
    sanitize: bool,
) -> Result<Map> {
    let grains = job.table(Table::Grains)?;
    Ok(if sanitize { sanitized(grains) } else { grains })
}

/// The grain at each of the given key paths.
#[function(tracked, lenient, out = "nested")]
fn item(
    job: &Reader,
    #[arg(rest)] keys: Vec<Value>,
    #[arg(default = "")] default: Value,
    #[arg(default = ":")] delimiter: String,
    /// Hide the host's names and the end of its serial number.
    #[arg(default)]
    sanitize: bool,
) -> Result<Map> {
    let grains = select::each(job, Table::Grains, keys, &default, &delimiter)?;
    Ok(if sanitize { sanitized(grains) } else { grains })
}

fn sanitized(mut grains: Map) -> Map {
    for (name, value) in grains.iter_mut() {
        *value = match name.as_str() {
            Some("domain") => "DOMAINNAME".into(),
            Some("fqdn" | "id") => "MINION.DOMAINNAME".into(),
            Some("host" | "localhost" | "nodename") => "MINION".into(),
            Some("serialnumber") => {
                let serial = value.to_string();
                let length = serial.chars().count();
                format!("{serial:X<length$.shown$}", shown = length * 3 / 4).into()
            }
            _ => continue,
        };
    }
    grains
}

/// The names of all grains, sorted.
#[function(tracked)]
fn ls(job: &Reader) -> Result<Vec<Value>> {
    let mut names: Vec<Value> = job.table(Table::Grains)?.keys().cloned().collect();
    names.sort_by_cached_key(Value::to_string);
    Ok(names)
}

/// The entry of `lookup_dict` whose key, a glob, matches the value of `grain`.
#[function(tracked)]
fn filter_by(
    job: &Reader,
    lookup_dict: Map,
    #[arg(default = "os_family")] grain: Value,
    #[arg(flatten)] layers: Layers,
) -> Result<Value> {
    select::filter_by(&lookup_dict, select::lookup(job, Table::Grains, &grain, path::DELIMITER)?, layers)
}
