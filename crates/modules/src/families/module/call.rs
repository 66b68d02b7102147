//! The arguments of a function, as the two forms of `module.run` write them.

use brine_data::args::{OneOrMany, Param, ParamKind};
use brine_data::{Args, FromValue, Map, Result, Value, error};

use crate::{Reader, registry};

pub(super) struct Call {
    /// As it was written. A suffix after a colon lets one state call a function twice.
    pub key: String,
    pub function: String,
    pub args: Args,
}

impl Call {
    /// Mappings in the list are named arguments, and its other items positional ones.
    pub fn listed(key: &Value, listed: Value) -> Result<Call> {
        let mut args = Args::default();
        for item in OneOrMany::<Value>::from_value(listed)?.0 {
            match item {
                Value::Map(named) => args.named.extend(named),
                positional => args.positional.push(positional),
            }
        }
        let key = key.to_string();
        let function = key.split_once(':').map_or(key.as_str(), |(function, _)| function).to_owned();
        Ok(Call { key, function, args })
    }
}

/// Arguments of the older form. `*args` and `**kwargs` are given under their names, and as in Salt an argument that
/// the function does not name is left out.
pub(super) fn spread(job: &Reader, function: &str, written: Map) -> Result<Args> {
    let mut given: Map = written.into_iter().map(|(key, value)| (unprefixed(key), value)).collect();
    let Some(signature) = signature(job, function)? else { return Ok(Args::named(given)) };
    // The state language has taken this name since, and trees pass it on without a prefix.
    if signature.iter().any(|name| name == "register") {
        given.extend(job.scope().state.iter().filter_map(|low| Some(("register", low.get("register")?))));
    }
    let mut take = |stars: &str, usual: &str| {
        let own = signature.iter().filter_map(|name| name.strip_prefix(stars)).find(|name| !name.starts_with('*'));
        own.and_then(|own| given.remove(own))
            .or_else(|| (!signature.iter().any(|name| name == usual)).then(|| given.remove(usual)).flatten())
            .unwrap_or_default()
    };
    let (rest, extra) = (take("*", "args"), take("**", "kwargs"));
    let OneOrMany(rest) = OneOrMany::<Value>::from_value(rest)?;
    let extra = Option::<Map>::from_value(extra).map_err(|error| error.within("kwargs"))?;

    let mut args = Args::default();
    if !rest.is_empty() {
        let leading = signature.iter().take_while(|name| !name.starts_with('*'));
        args.positional.extend(leading.map_while(|name| given.remove(name.as_str())).chain(rest));
    }
    for (key, value) in given {
        let name = key.to_string();
        if signature.contains(&name) {
            args.named.insert(key, value);
        } else {
            let warning = error!("{function} has no argument '{name}', so it is left out");
            let known = signature.iter().map(String::as_str);
            job.warn(warning.with_hint("put it under 'kwargs' to pass it on").suggesting(&name, known));
        }
    }
    args.named.extend(extra.unwrap_or_default());
    Ok(args)
}

fn unprefixed(key: Value) -> Value {
    match key.as_str().and_then(|key| key.strip_prefix("m_")) {
        Some(name @ ("name" | "names" | "fun" | "state" | "saltenv")) => name.into(),
        _ => key,
    }
}

/// The names of a function's parameters, with stars as in Python, if they are known.
fn signature(job: &Reader, function: &str) -> Result<Option<Vec<String>>> {
    if job.extensions().has_function(job, function) {
        return job.extensions().signature(job, function);
    }
    let starred = |param: Param| match param.kind {
        ParamKind::Rest => format!("*{}", param.name),
        ParamKind::Extra => format!("**{}", param.name),
        _ => param.name.to_owned(),
    };
    Ok(registry::function(function).map(|known| (known.declared.params)().into_iter().map(starred).collect()))
}
