//! The id of a host whose configuration gives none.

use std::io::ErrorKind;
use std::path::PathBuf;

use brine_data::{Context, Map, Result, Value, text};
use brine_system::facts::{dns, platform};

use crate::{Config, Origin, Role};

pub(crate) fn discover(origin: &Origin, values: &Map) -> Result<String> {
    if origin.role == Role::Master {
        return Ok(format!("{}_master", platform::hostname()));
    }
    if let Some(id) = remembered(origin, values)? {
        return Ok(id);
    }
    let mut id = Some(dns::fqdn()).filter(|name| !name.starts_with("localhost")).unwrap_or_else(platform::hostname);
    if is_set(values, "minion_id_lowercase") {
        id = id.to_lowercase();
    }
    let shortened = match values.get("minion_id_remove_domain") {
        Some(Value::Bool(true)) => id.split('.').next(),
        Some(Value::Str(domain)) => id.strip_suffix(&format!(".{domain}")),
        _ => None,
    };
    id = shortened.unwrap_or(&id).to_owned();
    Ok(match values.get("append_domain").and_then(Value::as_str) {
        Some(domain) if !id.ends_with(domain) => format!("{}.{domain}", id.trim_end_matches('.')),
        _ => id,
    })
}

pub(crate) fn remember(config: &Config) -> Result<()> {
    let (origin, values) = (config.origin(), config.values());
    let wanted = is_set(values, "minion_id_caching") && origin.dir.is_dir() && !file(origin).exists();
    if wanted && config.id_is_derived {
        let file = file(origin);
        std::fs::write(&file, config.id()).context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

fn remembered(origin: &Origin, values: &Map) -> Result<Option<String>> {
    if !is_set(values, "minion_id_caching") {
        return Ok(None);
    }
    let name = file(origin).display().to_string();
    let bytes = match std::fs::read(file(origin)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.context(|| format!("cannot read {name}"))?,
    };
    let text = text::decode(&name, &bytes)?;
    Ok(text.lines().next().map(str::trim).filter(|id| !id.is_empty() && *id != "localhost").map(str::to_owned))
}

fn file(origin: &Origin) -> PathBuf {
    origin.dir.join("minion_id")
}

fn is_set(values: &Map, key: &str) -> bool {
    values.get(key).is_some_and(Value::is_truthy)
}
