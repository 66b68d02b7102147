//! The `reg` states.

use brine_data::{Map, Result, Value, map};
use brine_state::Outcome;
use brine_system::registry::{Hive, Key};

use super::{announce, data_of, shown_name, value_of};
use crate::platform::AccessRights;
use crate::{Plan, Reader, Writer, state};

/// Windows: keeps a value of the key `name`, such as `HKLM\SOFTWARE\Shop`, and creates the key if need be.
#[state]
fn present(
    _job: &Reader,
    name: String,
    /// Without it, the key's default value.
    vname: Option<String>,
    vdata: Option<Value>,
    /// `REG_SZ`, `REG_EXPAND_SZ`, `REG_MULTI_SZ`, `REG_DWORD`, `REG_QWORD`, `REG_BINARY` or `REG_NONE`.
    #[arg(default = "REG_SZ")]
    vtype: String,
    /// Uses the registry as 32-bit programs see it.
    #[arg(default)]
    use_32bit_registry: bool,
    #[arg(flatten)] _rights: AccessRights,
) -> Result<Plan> {
    let (key, vname) = (key_named(&name, use_32bit_registry)?, vname.unwrap_or_default());
    let (data, entry) = (data_of(vdata.unwrap_or_default(), &vtype)?, shown_name(&vname).to_owned());
    if key.read(&vname)?.as_ref() == Some(&data) {
        return Ok(Plan::unchanged(format!("{entry} in {name} is in the correct state")));
    }
    let details = map! {
        "Key" => &name, "Entry" => &entry, "Value" => value_of(data.clone()), "Owner" => Value::Null,
        "Perms" => map! { "Grant" => Value::Null, "Deny" => Value::Null }, "Inheritance" => true,
    };
    Ok(change(format!("{entry} in {name}"), ["Will add", "Added", "set"], details, move |job| {
        key.write(job.permit(), &vname, &data, false).map(|()| announce(job, &key))
    }))
}

/// Windows: removes a value of the key `name`.
#[state]
fn absent(
    _job: &Reader,
    name: String,
    /// Without it, the key's default value.
    vname: Option<String>,
    #[arg(default)] use_32bit_registry: bool,
) -> Result<Plan> {
    let (key, vname) = (key_named(&name, use_32bit_registry)?, vname.unwrap_or_default());
    let subject = format!("{} in {name}", shown_name(&vname));
    if key.read(&vname)?.is_none() {
        return Ok(Plan::unchanged(format!("{subject} is not present")));
    }
    Ok(change(subject, REMOVAL, map! { "Key" => &name, "Entry" => shown_name(&vname) }, move |job| {
        key.delete_value(job.permit(), &vname).map(|_| announce(job, &key))
    }))
}

/// Windows: removes a key with all that is in it. One at the top of a hive, such as `SOFTWARE`, is refused.
#[state]
fn key_absent(_job: &Reader, name: String, #[arg(default)] use_32bit_registry: bool) -> Result<Plan> {
    let doomed = key_named(&name, use_32bit_registry)?.doomed_tree()?;
    if doomed.is_empty() {
        return Ok(Plan::unchanged(format!("{name} is not present")));
    }
    let details = map! { "Key" => &name };
    Ok(change(name, REMOVAL, details, move |job| doomed.iter().try_for_each(|key| key.delete(job.permit()))))
}

/// The keys of the changes in a dry run and in a real one, and the word for the comment.
type Wording = [&'static str; 3];
const REMOVAL: Wording = ["Will remove", "Removed", "removed"];

fn change(
    subject: String,
    [planned, made, done]: Wording,
    details: Map,
    apply: impl FnOnce(&Writer) -> Result<()> + Send + 'static,
) -> Plan {
    let forecast = map! { "reg" => map! { planned => details.clone() } };
    Plan::change(format!("{subject} would be {done}"), forecast, move |job| {
        apply(job)?;
        Ok(Outcome::changed(format!("{subject} was {done}"), map! { "reg" => map! { made => details } }))
    })
}

fn key_named(name: &str, for_32_bits: bool) -> Result<Key> {
    let (hive, path) = name.split_once('\\').unwrap_or((name, ""));
    Ok(Key { hive: Hive::named(hive)?, path: path.to_owned(), for_32_bits })
}
