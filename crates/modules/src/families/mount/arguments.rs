//! Arguments that the functions and states share.

use brine_data::args::OneOrMany;
use brine_data::{FromValue, Result, Value, bail};
use brine_system::settings::fstab::{self, Entry, Field};

/// A list, or text with commas.
#[derive(Default)]
pub(super) struct Options(pub Vec<String>);

impl FromValue for Options {
    fn from_value(value: Value) -> Result<Options> {
        Ok(Options(fstab::split_options(&OneOrMany::<String>::from_value(value)?.0.join(","))))
    }
}

/// An entry that is neither dumped nor checked at boot.
pub(super) fn entry(point: &str, device: &str, fstype: String, options: Options) -> Entry {
    let point = fstab::unescape(point);
    let point = if point.len() > 1 { point.trim_end_matches('/').to_owned() } else { point };
    let options = if options.0.is_empty() { vec!["defaults".into()] } else { options.0 };
    Entry { point, device: fstab::unescape(device), fstype, options, dump: "0".into(), pass: "0".into() }
}

pub(super) fn numbered(entry: Entry, dump: u32, pass: u32) -> Entry {
    Entry { dump: dump.to_string(), pass: pass.to_string(), ..entry }
}

/// The fields by which an entry in the fstab is known to be the one that is meant. `auto` leaves it to the entry.
pub(super) struct MatchOn(Option<Vec<Field>>);

impl FromValue for MatchOn {
    fn from_value(value: Value) -> Result<MatchOn> {
        if value.is_null() || value.as_str() == Some("auto") {
            return Ok(MatchOn(None));
        }
        let fields = OneOrMany::from_value(value)?.0;
        if fields.is_empty() {
            bail!("with no field to match on, every entry would be replaced");
        }
        Ok(MatchOn(Some(fields)))
    }
}

impl MatchOn {
    pub fn fields(&self, entry: &Entry) -> Vec<Field> {
        self.0.clone().unwrap_or_else(|| vec![entry.identity()])
    }
}
