//! The `reg` functions.

use brine_data::{Arguments, Map, Result, Value, map};
use brine_system::process::Command;
use brine_system::registry::{self, Data, Hive, Key};

use super::{announce, data_of, shown_name, value_of};
use crate::{Writer, function, sources};

#[derive(Arguments)]
struct Place {
    /// `HKLM`, `HKCU`, `HKU`, `HKCR` or `HKCC`, or its long name.
    hive: String,
    /// The path within the hive, with backslashes.
    key: String,
}

#[derive(Arguments)]
struct View {
    /// Uses the registry as 32-bit programs see it.
    #[arg(default)]
    use_32bit_registry: bool,
}

impl Place {
    fn open(&self, view: &View) -> Result<Key> {
        Ok(Key { hive: Hive::named(&self.hive)?, path: self.key.clone(), for_32_bits: view.use_32bit_registry })
    }

    fn describe(&self, name: &str, data: Option<Data>) -> Map {
        let (vtype, success) = (data.as_ref().map(Data::type_name), data.is_some());
        map! {
            "hive" => &self.hive, "key" => &self.key, "vname" => shown_name(name),
            "vdata" => data.map(value_of), "vtype" => vtype, "success" => success,
        }
    }

    fn not_found(&self) -> String {
        format!(r"Cannot find key: {}\{}", self.hive, self.key)
    }

    /// What Salt's listings give for a key that is not there.
    fn no_listing(&self) -> Value {
        Value::List(vec![false.into(), self.not_found().into()])
    }
}

/// Windows: whether a key exists.
#[function]
fn key_exists(#[arg(flatten)] place: Place, #[arg(flatten)] view: View) -> Result<bool> {
    place.open(&view)?.exists()
}

/// Windows: whether a key has a value of this name. Every key has a default value, whose name is `None`.
#[function]
fn value_exists(#[arg(flatten)] place: Place, vname: Option<String>, #[arg(flatten)] view: View) -> Result<bool> {
    let key = place.open(&view)?;
    vname.map_or_else(|| key.exists(), |name| Ok(key.read(&name)?.is_some()))
}

/// Windows: the names of the keys in a key. If there is no such key, `False` and a message.
#[function]
fn list_keys(hive: String, key: Option<String>, #[arg(flatten)] view: View) -> Result<Value> {
    let place = Place { hive, key: key.unwrap_or_default() };
    Ok(place.open(&view)?.key_names()?.map_or_else(|| place.no_listing(), Value::from))
}

/// Windows: the values of a key, each as `reg.read_value` gives it. If there is no such key, `False` and a message.
#[function]
fn list_values(hive: String, key: Option<String>, #[arg(flatten)] view: View) -> Result<Value> {
    let place = Place { hive, key: key.unwrap_or_default() };
    let key = place.open(&view)?;
    let Some(names) = key.value_names()? else { return Ok(place.no_listing()) };
    let values = names.iter().map(|name| Ok(place.describe(name, key.read(name)?)));
    values.collect::<Result<Vec<Map>>>().map(Value::from)
}

/// Windows: a value's `vdata` and `vtype`. If it is not there, `success` is false.
#[function]
fn read_value(
    #[arg(flatten)] place: Place,
    /// Without it, the key's default value.
    vname: Option<String>,
    #[arg(flatten)] view: View,
) -> Result<Map> {
    let (key, name) = (place.open(&view)?, vname.as_deref().unwrap_or_default());
    let comment = match key.read(name)? {
        Some(data) => return Ok(place.describe(name, Some(data))),
        None if !key.exists()? => place.not_found(),
        None if vname.is_none() => return Ok(place.describe(name, Some(Data::Text("(value not set)".to_owned())))),
        None => format!(r"Cannot find {name} in {}\{}", place.hive, place.key),
    };
    let mut described = place.describe(name, None);
    described.insert("comment", comment);
    Ok(described)
}

/// Windows: sets a value, and creates its key if need be.
#[function]
fn set_value(
    job: &Writer,
    #[arg(flatten)] place: Place,
    /// Without it, the key's default value.
    vname: Option<String>,
    vdata: Option<Value>,
    /// `REG_SZ`, `REG_EXPAND_SZ`, `REG_MULTI_SZ`, `REG_DWORD`, `REG_QWORD`, `REG_BINARY` or `REG_NONE`.
    #[arg(default = "REG_SZ")]
    vtype: String,
    #[arg(flatten)] view: View,
    /// A key that this creates lasts only until the next boot.
    #[arg(default)]
    volatile: bool,
) -> Result<bool> {
    let (key, data) = (place.open(&view)?, data_of(vdata.unwrap_or_default(), &vtype)?);
    key.write(job.permit(), &vname.unwrap_or_default(), &data, volatile)?;
    announce(job, &key);
    Ok(true)
}

/// Windows: deletes a value. Gives `None` if there was none.
#[function]
fn delete_value(
    job: &Writer,
    #[arg(flatten)] place: Place,
    vname: Option<String>,
    #[arg(flatten)] view: View,
) -> Result<Option<bool>> {
    let key = place.open(&view)?;
    let deleted = key.delete_value(job.permit(), &vname.unwrap_or_default())?;
    announce(job, &key);
    Ok(deleted.then_some(true))
}

/// Windows: deletes a key with all that is in it, and lists the keys that were `Deleted` and that `Failed`. Gives
/// `False` if there is no such key. One at the top of a hive, such as `SOFTWARE`, is refused.
#[function]
fn delete_key_recursive(job: &Writer, #[arg(flatten)] place: Place, #[arg(flatten)] view: View) -> Result<Value> {
    let doomed = place.open(&view)?.doomed_tree()?;
    if doomed.is_empty() {
        return Ok(false.into());
    }
    let (mut deleted, mut failed) = (Vec::new(), Vec::new());
    for key in doomed {
        let name = format!(r"{}\{}", place.hive, key.path);
        match key.delete(job.permit()) {
            Ok(()) => deleted.push(name),
            Err(cause) => failed.push(format!("{name} {cause}")),
        }
    }
    job.set_retcode((!failed.is_empty()).into());
    Ok(map! { "Deleted" => deleted, "Failed" => failed }.into())
}

/// Windows: imports a `.reg` file, with `reg.exe`.
#[function]
fn import_file(
    job: &Writer,
    /// A `salt://`, HTTP(S) or local path.
    source: String,
    #[arg(flatten)] view: View,
) -> Result<bool> {
    let import = Command::new("reg").arg("import").arg(sources::fetch(job, &source, None)?);
    import.arg(if view.use_32bit_registry { "/reg:32" } else { "/reg:64" }).run(job.permit())?.success().map(|_| true)
}

/// Windows: tells running programs to read the environment again. A service reaches only those of its own session.
#[function]
fn broadcast_change(job: &Writer) -> Result<bool> {
    Ok(registry::announce_change(job.permit()))
}
