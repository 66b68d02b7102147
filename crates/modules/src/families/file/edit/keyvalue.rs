//! `file.keyvalue`: lines of a key, a separator and a value.

use brine_data::{Arguments, Map, Result, Value, bail};

use super::{line_ending, terminated};

#[derive(Arguments)]
pub(crate) struct KeyValues {
    key: Option<String>,
    value: Option<Value>,
    /// Several keys with their values.
    key_values: Option<Map>,
    #[arg(default = "=")]
    separator: String,
    #[arg(default)]
    pub append_if_not_found: bool,
    #[arg(default)]
    prepend_if_not_found: bool,
    /// How many lines may have a key; the rest are removed. -1 sets them all.
    #[arg(default = 1)]
    count: i64,
    /// Characters, such as `'# '`, to take off the start of a line that has the key.
    uncomment: Option<String>,
    #[arg(default)]
    key_ignore_case: bool,
    #[arg(default)]
    value_ignore_case: bool,
    /// Remove all lines that start with none of the keys.
    #[arg(default)]
    prune: bool,
}

struct Setting {
    key: String,
    value: String,
    /// How many lines have it so far.
    lines: i64,
}

impl KeyValues {
    pub fn apply(&self, text: &str) -> Result<String> {
        let (mut settings, ending) = (self.settings()?, line_ending(text));
        let mut kept = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            kept.push_str(&self.revise(line, &mut settings, ending));
        }
        let lacking = settings.iter().filter(|setting| setting.lines < self.count.abs());
        let added: Vec<String> = lacking.map(|setting| self.line(&setting.key, &setting.value, ending)).collect();
        Ok(if self.append_if_not_found && !added.is_empty() {
            terminated(&kept) + &added.concat()
        } else if self.prepend_if_not_found {
            added.into_iter().rev().chain([kept]).collect()
        } else {
            kept
        })
    }

    fn settings(&self) -> Result<Vec<Setting>> {
        let setting = |key: String, value: &Value| Setting { key, value: value.to_string(), lines: 0 };
        match (&self.key, &self.value, &self.key_values) {
            _ if self.separator.is_empty() => bail!("'separator' cannot be empty"),
            _ if self.count < -1 => bail!("'count' is -1 or more"),
            (Some(_), Some(_), Some(_)) => bail!("give either 'key' and 'value', or 'key_values'"),
            (Some(key), Some(value), None) => Ok(vec![setting(key.clone(), value)]),
            (_, _, Some(pairs)) if !pairs.is_empty() => {
                Ok(pairs.iter().map(|(key, value)| setting(key.to_string(), value)).collect())
            }
            _ => bail!("give 'key' and 'value', or 'key_values'"),
        }
    }

    /// What becomes of one line, which may be nothing.
    fn revise(&self, line: &str, settings: &mut [Setting], ending: &str) -> String {
        let bare = match &self.uncomment {
            Some(marks) => line.trim_start_matches(|letter| marks.contains(letter)),
            None => line.trim_start(),
        };
        let fold = |text: &str, ignore_case: bool| if ignore_case { text.to_lowercase() } else { text.to_owned() };
        let as_key = |text: &str| fold(text, self.key_ignore_case);
        if self.prune && !settings.iter().any(|setting| as_key(bare).starts_with(&as_key(&setting.key))) {
            return String::new();
        }
        let Some((key, value)) = bare.split_once(&self.separator) else { return line.to_owned() };
        let Some(setting) = settings.iter_mut().find(|setting| as_key(&setting.key) == as_key(key)) else {
            return line.to_owned();
        };
        let was_commented = bare.len() < line.len();
        if self.count >= 0 && setting.lines >= self.count {
            return if was_commented { line.to_owned() } else { String::new() };
        }
        let is_right = fold(value.trim(), self.value_ignore_case) == fold(setting.value.trim(), self.value_ignore_case);
        setting.lines += 1;
        if is_right && !was_commented { line.to_owned() } else { self.line(key, &setting.value, ending) }
    }

    fn line(&self, key: &str, value: &str, ending: &str) -> String {
        [key, &self.separator, value, ending].concat()
    }
}
