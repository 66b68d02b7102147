//! A `source` argument: one address, or a list of which the first that exists counts.

use brine_data::args::ParamKind;
use brine_data::{FromValue, Result, Value, bail};

use super::{Fetching, Source};
use crate::Reader;

#[derive(Clone, Debug, Default)]
pub(crate) struct Sources(Vec<Candidate>);

#[derive(Clone, Debug)]
struct Candidate {
    address: String,
    /// From a list item of the form `address: hash`.
    hash: Option<String>,
}

pub(crate) struct Chosen {
    pub source: Source,
    /// As it was written.
    pub address: String,
    /// The hash that the list gave for this very source.
    pub hash: Option<String>,
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|candidate| candidate.address.as_str())
    }

    /// A lone source is not looked for here: fetching it gives the better message.
    pub fn choose(&self, job: &Reader, saltenv: Option<String>, fetching: &Fetching) -> Result<Chosen> {
        let mut tried = Vec::new();
        for Candidate { address, hash } in &self.0 {
            let source = Source::parse(job, address, saltenv.clone())?;
            if self.0.len() == 1 || source.exists(job, fetching)? {
                return Ok(Chosen { source, address: address.clone(), hash: hash.clone() });
            }
            tried.push(source.to_string());
        }
        if tried.is_empty() {
            bail!("no source is given");
        }
        bail!("none of the sources exists: {}", tried.join(", "))
    }
}

impl FromValue for Sources {
    const PARAM_KIND: ParamKind = ParamKind::Optional("None");

    fn from_value(value: Value) -> Result<Sources> {
        match value {
            Value::List(items) if items.is_empty() => bail!("the list of sources is empty"),
            value if !value.is_truthy() => Ok(Sources::default()),
            Value::List(items) => items.into_iter().map(Candidate::from_value).collect::<Result<_>>().map(Sources),
            single => Ok(Sources(vec![Candidate::from_value(single)?])),
        }
    }

    fn when_absent() -> Option<Sources> {
        Some(Sources::default())
    }
}

impl FromValue for Candidate {
    fn from_value(value: Value) -> Result<Candidate> {
        let Value::Map(map) = value else { return Ok(Candidate { address: String::from_value(value)?, hash: None }) };
        let mut entries = map.into_iter();
        let (Some((address, hash)), None) = (entries.next(), entries.next()) else {
            bail!("a mapping among the sources must be one address with its hash");
        };
        Ok(Candidate { address: String::from_value(address)?, hash: Option::from_value(hash)? })
    }
}
