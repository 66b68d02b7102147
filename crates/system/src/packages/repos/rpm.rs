//! The `.repo` files of dnf, yum and zypper.

use std::path::{Path, PathBuf};

use brine_data::{Result, bail};

use super::{Edit, files_in, read};

pub const DNF_FOLDER: &str = "/etc/yum.repos.d";
pub const ZYPPER_FOLDER: &str = "/etc/zypp/repos.d";

/// One section of a file, and the text around it.
#[derive(Clone)]
pub struct Repository {
    pub id: String,
    pub file: PathBuf,
    before: String,
    /// Each a comment, an empty line, or a setting with the lines that continue it.
    entries: Vec<String>,
    after: String,
}

pub fn list(folders: &[PathBuf]) -> Result<Vec<Repository>> {
    let mut repositories = Vec::new();
    for folder in folders {
        for file in files_in(folder, &["repo"])? {
            repositories.extend(parse(&file, &read(&file)?));
        }
    }
    Ok(repositories)
}

impl Repository {
    /// One without settings, at the end of the file that is named after it.
    pub fn new(folder: &Path, id: &str) -> Result<Repository> {
        if id.is_empty()
            || id.starts_with(['.', '-'])
            || id.contains(|sign: char| sign.is_control() || "/[]".contains(sign))
        {
            bail!("{id:?} is not a valid repository name");
        }
        let file = folder.join(format!("{id}.repo"));
        let mut before = read(&file)?;
        if !before.is_empty() {
            before.push('\n');
        }
        Ok(Repository { id: id.to_owned(), file, before, entries: Vec::new(), after: String::new() })
    }

    pub fn settings(&self) -> impl Iterator<Item = (&str, String)> {
        self.entries.iter().filter_map(|entry| setting(entry))
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.settings().filter(|(own, _)| *own == name).last().map(|(_, value)| value)
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        if name.is_empty() || !name.chars().all(|sign| sign.is_ascii_alphanumeric() || "_-.".contains(sign)) {
            bail!("{name:?} is not a valid name for a repository's setting");
        }
        let lines = value.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        let entry = format!("{name}={}\n", Vec::from_iter(lines).join("\n "));
        let is_own = |entry: &String| setting(entry).is_some_and(|(own, _)| own == name);
        let end = self.entries.iter().rposition(|entry| setting(entry).is_some()).map_or(0, |last| last + 1);
        let place = self.entries.iter().position(is_own).unwrap_or(end);
        self.entries.retain(|entry| !is_own(entry));
        self.entries.insert(place, entry);
        Ok(())
    }

    pub fn unset(&mut self, name: &str) {
        self.entries.retain(|entry| setting(entry).is_none_or(|(own, _)| own != name));
    }

    pub fn comments(&self) -> Vec<&str> {
        self.entries.iter().filter_map(|entry| entry.trim().strip_prefix('#')).map(str::trim).collect()
    }

    pub fn set_comments(&mut self, comments: &[String]) {
        self.entries.retain(|entry| setting(entry).is_some());
        let lines = comments.iter().flat_map(|comment| comment.split(['\n', '\r']));
        self.entries.extend(lines.map(|line| format!("# {}\n", line.trim_start_matches('#').trim())));
    }

    pub fn saved(&self) -> Edit {
        let text = format!("{}[{}]\n{}{}", self.before, self.id, self.entries.concat(), self.after);
        Edit { path: self.file.clone(), contents: Some(text.into_bytes()) }
    }

    /// The file goes with its last repository.
    pub fn removed(&self) -> Edit {
        let rest = format!("{}{}", self.before, self.after);
        Edit { path: self.file.clone(), contents: (!parse(&self.file, &rest).is_empty()).then(|| rest.into_bytes()) }
    }
}

fn setting(entry: &str) -> Option<(&str, String)> {
    let (name, value) = entry.split_once('=').filter(|_| !entry.trim_start().starts_with(['#', ';']))?;
    Some((name.trim(), Vec::from_iter(value.trim().lines().map(str::trim)).join("\n")))
}

fn parse(file: &Path, text: &str) -> Vec<Repository> {
    let lines: Vec<String> = text.lines().map(|line| format!("{line}\n")).collect();
    let heading = |line: &str| Some(line.strip_prefix('[')?.split_once(']')?.0.to_owned());
    let mut repositories = Vec::new();
    for (start, id) in lines.iter().enumerate().filter_map(|(number, line)| Some((number, heading(line)?))) {
        let body = Vec::from_iter(lines.iter().skip(start + 1).take_while(|line| heading(line).is_none()));
        let mut entries: Vec<String> = Vec::new();
        for line in &body {
            let continues = line.starts_with([' ', '\t']) && !line.trim().is_empty();
            match entries.last_mut().filter(|last| continues && setting(last).is_some()) {
                Some(last) => last.push_str(line),
                None => entries.push((*line).clone()),
            }
        }
        let (before, after) = (lines[..start].concat(), lines[start + 1 + body.len()..].concat());
        repositories.push(Repository { id, file: file.to_owned(), before, entries, after });
    }
    repositories
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_never_becomes_another_setting_or_section() {
        let (file, text) = (Path::new("a.repo"), "# head\n[a]\nname = A\ngpgkey=one\n  two\n\n[b]\nname=B\n");
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let value: String =
                (0..random.usize(..6)).filter_map(|_| random.choice(["\n", "\r", "[c]", "k=v", " ", "#"])).collect();
            let mut first = parse(file, text).remove(0);
            first.set("name", &value).unwrap();
            let reread = parse(file, &String::from_utf8(first.saved().contents.unwrap()).unwrap());
            assert_eq!(Vec::from_iter(reread.iter().map(|repository| repository.id.as_str())), ["a", "b"]);
            assert_eq!(Vec::from_iter(reread[0].settings().map(|(name, _)| name)), ["name", "gpgkey"]);
            assert_eq!(reread[0].get("gpgkey").unwrap(), "one\ntwo");
        }
    }
}
