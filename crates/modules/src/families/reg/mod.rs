//! `reg`: the registry of Windows.

mod functions;
mod states;

use brine_data::args::{Binary, OneOrMany};
use brine_data::{FromValue, Result, Value, bail, error};
use brine_system::registry::{self, Data, Key};

use crate::{Module, Writer};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "reg",
    functions: &[
        functions::KEY_EXISTS,
        functions::VALUE_EXISTS,
        functions::LIST_KEYS,
        functions::LIST_VALUES,
        functions::READ_VALUE,
        functions::SET_VALUE,
        functions::DELETE_VALUE,
        functions::DELETE_KEY_RECURSIVE,
        functions::IMPORT_FILE,
        functions::BROADCAST_CHANGE,
    ],
    states: &[states::PRESENT, states::ABSENT, states::KEY_ABSENT],
}];

const TYPES: &str = "REG_SZ, REG_EXPAND_SZ, REG_MULTI_SZ, REG_DWORD, REG_QWORD, REG_BINARY and REG_NONE";

/// What `given` is as a value of the type that `type_name` names.
fn data_of(given: Value, type_name: &str) -> Result<Data> {
    let text = |given: Value| match Option::<String>::from_value(given)?.unwrap_or_default() {
        text if text.contains('\0') => bail!("it holds a NUL character"),
        text => Ok(text),
    };
    let bytes = |given| Option::<Binary>::from_value(given).map(|bytes| bytes.unwrap_or_default().0);
    let lines = |given| OneOrMany::<Value>::from_value(given)?.0.into_iter().map(text).collect::<Result<_>>();
    let number = |given| if let Value::Bool(flag) = given { Value::from(u32::from(flag)) } else { given };
    let data = match type_name {
        "REG_SZ" => text(given).map(Data::Text),
        "REG_EXPAND_SZ" => text(given).map(Data::Expandable),
        "REG_MULTI_SZ" => lines(given).map(Data::Lines),
        // Trees written for Salt may give the upper half of the numbers as negative ones.
        "REG_DWORD" => match number(given) {
            Value::Int(signed @ -0x8000_0000..0) => Ok(Data::Word(signed as u32)),
            other => u32::from_value(other).map(Data::Word),
        },
        "REG_QWORD" => match number(given) {
            Value::Int(signed @ -0x8000_0000_0000_0000..0) => Ok(Data::LongWord(signed as u64)),
            other => u64::from_value(other).map(Data::LongWord),
        },
        "REG_BINARY" => bytes(given).map(|bytes| Data::Bytes(Data::BINARY, bytes)),
        "REG_NONE" => bytes(given).map(|bytes| Data::Bytes(Data::NONE, bytes)),
        _ => return Err(error!("there is no vtype '{type_name}'").with_hint(format!("the types are {TYPES}"))),
    };
    data.map_err(|error| error.within(format_args!("vdata, as {type_name}")))
}

fn value_of(data: Data) -> Value {
    match data {
        Data::Text(text) | Data::Expandable(text) => text.into(),
        Data::Lines(lines) => lines.into(),
        Data::Word(number) => number.into(),
        Data::LongWord(number) => number.into(),
        Data::Bytes(_, bytes) => Value::Bytes(bytes),
    }
}

/// A key's default value has the empty name.
fn shown_name(name: &str) -> &str {
    if name.is_empty() { "(Default)" } else { name }
}

/// Running programs take up a change of the environment only if they are told.
fn announce(job: &Writer, key: &Key) {
    job.host().forget_observations();
    if key.path.trim_end_matches('\\').rsplit('\\').next().is_some_and(|last| last.eq_ignore_ascii_case("Environment"))
    {
        registry::announce_change(job.permit());
    }
}
