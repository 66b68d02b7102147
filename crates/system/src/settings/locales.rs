//! The locales that the host has, and its default one.

use std::path::Path;

use brine_data::{Result, bail, error};

use super::Lines;
use crate::Permit;
use crate::process::{self, Command, Output};

const SUPPORTED: &str = "/usr/share/i18n/SUPPORTED";

/// `language_TERRITORY.codeset@modifier`, perhaps followed by a blank and a character map.
pub struct Locale<'a> {
    name: &'a str,
    base: &'a str,
    codeset: &'a str,
    modifier: &'a str,
    charmap: &'a str,
}

impl<'a> Locale<'a> {
    /// The name goes into files that shells read, so it may hold nothing that they would act on.
    pub fn parse(text: &'a str) -> Result<Locale<'a>> {
        let is_allowed = |character: char| character.is_ascii_alphanumeric() || "_-.@ ".contains(character);
        if !text.starts_with(|first: char| first.is_ascii_alphabetic()) || !text.chars().all(is_allowed) {
            bail!("{text:?} is not the name of a locale");
        }
        let split = |text: &'a str, separator| text.split_once(separator).unwrap_or((text, ""));
        let (name, charmap) = split(text, ' ');
        let (rest, modifier) = split(name, '@');
        let (base, codeset) = split(rest, '.');
        Ok(Locale { name, base, codeset, modifier, charmap: charmap.trim() })
    }

    /// `en_US.UTF-8` and `en_US.utf8` are one locale.
    fn is_named(&self, text: &str) -> bool {
        let spelling = |name: &str| name.to_lowercase().replace('-', "");
        text.split_whitespace().next().is_some_and(|name| spelling(name) == spelling(self.name))
    }

    pub fn is_available(&self) -> Result<bool> {
        Ok(available()?.iter().any(|name| self.is_named(name)))
    }

    pub fn generate(&self, permit: &Permit) -> Result<Output> {
        let mut wanted = Lines::read("/etc/locale.gen")?;
        if !wanted.exists() || process::which("locale-gen").is_none() {
            return self.compile()?.run(permit);
        }
        let entry = self.supported_entry()?;
        let is_entry = |line: &str| line.trim_start_matches(['#', ' ']).split_whitespace().eq(entry.split_whitespace());
        // The file's header may give the very line as an example, so the last mention is the one.
        match wanted.lines.iter_mut().rfind(|line| is_entry(line)) {
            Some(line) => *line = entry,
            None => wanted.lines.push(entry),
        }
        wanted.save(permit)?;
        Command::new("locale-gen").run(permit)
    }

    fn supported_entry(&self) -> Result<String> {
        let is_match = |line: &String| self.is_named(line) && line.trim_end().ends_with(self.charmap);
        let entry = Lines::read(SUPPORTED)?.lines.into_iter().find(is_match);
        let unknown = || error!("there is no locale '{}'", self.name).with_hint(format!("{SUPPORTED} lists them"));
        entry.map(|line| line.trim_end().to_owned()).ok_or_else(unknown)
    }

    fn compile(&self) -> Result<Command> {
        let source = format!("{}@{}", self.base, self.modifier).trim_end_matches('@').to_owned();
        if !Path::new("/usr/share/i18n/locales").join(&source).exists() {
            let hint = "install the package with the locales' sources, such as locales or glibc-locale-source";
            return Err(error!("there is no definition of the locale '{source}'").with_hint(hint));
        }
        let charmap = [self.charmap, self.codeset].into_iter().find(|name| !name.is_empty());
        let charmap = charmap.map(|name| name.to_uppercase().replace("UTF8", "UTF-8"));
        Ok(Command::new("localedef").arg("-i").arg(source).option("-f", charmap).arg(self.name))
    }

    pub fn is_default(&self) -> Result<bool> {
        Ok(default()? == self.name)
    }

    pub fn make_default(&self, permit: &Permit) -> Result<()> {
        let mut file = settings()?;
        file.set_variable("LANG", self.name);
        file.save(permit)
    }
}

pub fn available() -> Result<Vec<String>> {
    Ok(Command::new("locale").arg("-a").query()?.success()?.lines().map(str::to_owned).collect())
}

/// Empty if none is set.
pub fn default() -> Result<String> {
    Ok(settings()?.variable("LANG").unwrap_or_default().to_owned())
}

/// Debian has a file of its own. Where it has moved to systemd's, the old name is a link to that.
fn settings() -> Result<Lines> {
    Lines::read(if Path::new("/etc/debian_version").exists() { "/etc/default/locale" } else { "/etc/locale.conf" })
}
