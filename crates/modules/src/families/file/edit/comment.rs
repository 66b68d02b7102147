//! `file.comment` and `file.uncomment`.

use brine_data::regex::{self, Flags, Regex};
use brine_data::{Arguments, Result, bail};

use super::without_ending;

#[derive(Arguments)]
pub(crate) struct Commenting {
    /// A regular expression for the start of a line, without the comment mark.
    pub regex: String,
    /// The comment mark.
    #[arg(default = "#")]
    char: String,
}

impl Commenting {
    pub fn comment(&self, text: &str) -> Result<String> {
        let live = self.after("^")?;
        map_lines(text, |line| {
            let is_due = !line.trim_start().starts_with(&self.char) && live.is_found(without_ending(line))?;
            Ok(if is_due { format!("{}{line}", self.char) } else { line.to_owned() })
        })
    }

    pub fn uncomment(&self, text: &str) -> Result<String> {
        let commented = self.after(&format!(r"^{}\s*", regex::escape(&self.char)))?;
        map_lines(text, |line| {
            let is_due = commented.is_found(without_ending(line))?;
            Ok(if is_due { line.trim_start_matches(|letter| self.char.contains(letter)) } else { line }.to_owned())
        })
    }

    pub fn is_commented_in(&self, text: &str) -> Result<bool> {
        self.after(&format!(r"{}[ \t]*", regex::escape(&self.char)))?.is_found(&text.replace("\r\n", "\n"))
    }

    pub fn is_live_in(&self, text: &str) -> Result<bool> {
        self.after(r"^[ \t]*")?.is_found(&text.replace("\r\n", "\n"))
    }

    /// The user's expression, with `lead` in place of its own `^`.
    fn after(&self, lead: &str) -> Result<Regex> {
        if self.char.is_empty() {
            bail!("'char' cannot be empty");
        }
        // Flags such as `(?i)` have to stay in front.
        let flags_end = self.regex.strip_prefix("(?").and_then(|rest| {
            let letters = rest.split_once(')')?.0;
            letters.chars().all(|letter| "aiLmsux".contains(letter)).then_some(letters.len() + 3)
        });
        let (flags, body) = self.regex.split_at(flags_end.unwrap_or(0));
        let (body, end) = match body.trim_start_matches('^') {
            body if body.ends_with(r"\$") => (body, ""),
            body => body.strip_suffix('$').map_or((body, ""), |body| (body, "$")),
        };
        Regex::new(&format!("{flags}{lead}(?:{body}){end}"), Flags { multiline: true, ..Flags::default() })
    }
}

fn map_lines(text: &str, change: impl Fn(&str) -> Result<String>) -> Result<String> {
    text.split_inclusive('\n').map(change).collect()
}
