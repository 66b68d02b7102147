//! The variables that Windows keeps in the registry.

use brine_data::{FromValue, Result, Value, bail};
use brine_system::registry::{self, Data, Hive, Key};

use super::{Setting, lookup};
use crate::Writer;

/// Those of the user or of the machine.
#[derive(Clone)]
pub(super) struct Store(Key);

impl FromValue for Store {
    fn from_value(value: Value) -> Result<Store> {
        let (hive, path) = match value.to_string().to_ascii_uppercase().as_str() {
            "HKLM" => (Hive::LocalMachine, r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"),
            "TRUE" | "1" | "HKCU" => (Hive::CurrentUser, "Environment"),
            _ => bail!("expected True, False or HKLM"),
        };
        Ok(Store(Key { hive, path: path.to_owned(), for_32_bits: false }))
    }
}

impl Store {
    pub fn read(&self, name: &str) -> Result<Option<String>> {
        Ok(match self.0.read(name)? {
            Some(Data::Text(text) | Data::Expandable(text)) => Some(text),
            _ => None,
        })
    }

    pub fn keep(&self, job: &Writer, settings: &[Setting]) -> Result<()> {
        for (name, value) in settings {
            let Some(text) = value.clone() else {
                self.0.delete_value(job.permit(), name)?;
                continue;
            };
            // As the control panel does it. Otherwise a `Path` that starts at `%SystemRoot%` would lead nowhere.
            let data = if text.matches('%').count() > 1 { Data::Expandable(text) } else { Data::Text(text) };
            self.0.write(job.permit(), name, &data, false)?;
        }
        registry::announce_change(job.permit());
        Ok(())
    }
}

/// With each `%NAME%` replaced. As in Windows, one that is not set stays as it is.
pub(super) fn expanded(mut text: &str) -> String {
    let mut result = String::new();
    while let Some((before, rest)) = text.split_once('%') {
        result += before;
        let known = rest.split_once('%').and_then(|(name, after)| Some((lookup(name)?, after)));
        let (value, after) = known.unwrap_or_else(|| ("%".to_owned(), rest));
        result += &value;
        text = after;
    }
    result + text
}
