//! The hosts file. It is rewritten in Salt's layout, so that it looks the same whichever of the two changed it.

use brine_data::{FromValue, Map, Result, bail, ip, map};
use brine_system::settings::Lines;

use crate::families::config::setting;
use crate::{Reader, Writer};

#[derive(Clone, Default)]
pub(super) struct Entry {
    /// Empty for a line that is only a comment.
    pub address: String,
    pub names: Vec<String>,
    pub comment: String,
}

impl Entry {
    fn parse(line: &str) -> Option<Entry> {
        let (fields, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut fields = fields.split_whitespace().map(str::to_owned);
        match fields.next() {
            Some(address) => Some(Entry { address, names: fields.collect(), comment: comment.trim().to_owned() }),
            None if line.contains('#') => Some(Entry { comment: line.trim().to_owned(), ..Entry::default() }),
            None => None,
        }
    }

    fn line(&self) -> String {
        match (self.address.as_str(), self.comment.as_str()) {
            ("", comment) => comment.to_owned(),
            (address, "") => format!("{address}\t\t{}", self.names.join(" ")),
            (address, comment) => format!("{address}\t\t{}\t\t# {comment}", self.names.join(" ")),
        }
    }

    /// `names` may be several, with blanks between them.
    pub fn has(&self, names: &str) -> bool {
        names.split_whitespace().all(|name| self.names.iter().any(|own| own == name))
    }
}

pub(super) struct Hosts(Lines);

impl Hosts {
    pub fn read(job: &Reader) -> Result<Hosts> {
        Lines::read(String::from_value(setting(job, "hosts.file")?.unwrap_or_default())?).map(Hosts)
    }

    pub fn save(&self, job: &Writer) -> Result<()> {
        self.0.save(job.permit())
    }

    /// With the lines of one address made one.
    pub fn entries(&self) -> Vec<Entry> {
        let (mut entries, mut places) = (Vec::<Entry>::new(), std::collections::HashMap::new());
        for entry in self.0.lines.iter().filter_map(|line| Entry::parse(line)) {
            let place = *places.entry(entry.address.clone()).or_insert(entries.len());
            match entries.get_mut(place).filter(|_| !entry.address.is_empty()) {
                Some(first) => {
                    first.names.extend(entry.names);
                    if !entry.comment.is_empty() {
                        first.comment = entry.comment;
                    }
                }
                None => entries.push(entry),
            }
        }
        entries
    }

    pub fn entry(&self, address: &str) -> Option<Entry> {
        self.entries().into_iter().find(|entry| !address.is_empty() && entry.address == address)
    }

    pub fn has(&self, address: &str, names: &str) -> bool {
        self.entry(address).is_some_and(|entry| entry.has(names))
    }

    pub fn listing(&self) -> Map {
        let (mut listing, mut comments) = (Map::new(), 0);
        for Entry { address, names, comment } in self.entries() {
            if address.is_empty() {
                listing.insert(format!("comment-{comments}"), vec![comment]);
                comments += 1;
            } else {
                let mut details = map! { "aliases" => names };
                details.extend((!comment.is_empty()).then_some(("comment", comment)));
                listing.insert(address, details);
            }
        }
        listing
    }

    /// Says whether any name was missing.
    pub fn add(&mut self, address: &str, names: &str) -> Result<bool> {
        check(address, names)?;
        if names.trim().is_empty() {
            bail!("the host name is empty");
        }
        let mut entry = self.entry(address).unwrap_or_else(|| Entry { address: address.into(), ..Entry::default() });
        let missing: Vec<String> = names.split_whitespace().filter(|name| !entry.has(name)).map(Into::into).collect();
        if missing.is_empty() {
            return Ok(false);
        }
        entry.names.extend(missing);
        self.tidy_and_put(&entry);
        Ok(true)
    }

    /// Says whether the address is there and had another comment.
    pub fn set_comment(&mut self, address: &str, comment: &str) -> Result<bool> {
        check_comment(comment)?;
        let Some(entry) = self.entry(address).filter(|entry| entry.comment != comment.trim()) else { return Ok(false) };
        self.tidy_and_put(&Entry { comment: comment.trim().into(), ..entry });
        Ok(true)
    }

    /// Without names, the address is removed.
    pub fn set(&mut self, address: &str, names: &str, comment: &str) -> Result<()> {
        check(address, names)?;
        check_comment(comment)?;
        let names: Vec<String> = names.split_whitespace().map(Into::into).collect();
        if names.is_empty() {
            self.0.lines.retain(|line| !is_for(line, address));
        } else {
            let line = Entry { address: address.into(), names, comment: comment.trim().into() }.line();
            self.0.put(|old| is_for(old, address), line);
        }
        Ok(())
    }

    /// Says whether any of the names was there. A line that loses its last name goes too.
    pub fn remove(&mut self, address: &str, names: &str) -> bool {
        let is_doomed = |name: &String| names.split_whitespace().any(|doomed| doomed == name);
        let mut was_there = false;
        self.0.lines.retain_mut(|line| match Entry::parse(line) {
            Some(mut entry) if entry.address == address && entry.names.iter().any(is_doomed) => {
                was_there = true;
                entry.names.retain(|name| !is_doomed(name));
                *line = entry.line();
                !entry.names.is_empty()
            }
            _ => true,
        });
        was_there
    }

    fn tidy_and_put(&mut self, entry: &Entry) {
        self.0.lines = self.entries().iter().map(Entry::line).collect();
        self.0.put(|old| is_for(old, &entry.address), entry.line());
    }
}

fn is_for(line: &str, address: &str) -> bool {
    line.split_whitespace().next() == Some(address)
}

fn check(address: &str, names: &str) -> Result<()> {
    if ip::address(address).is_none() || address.contains(|next: char| next.is_whitespace() || next == '#') {
        bail!("{address:?} is not an IP address");
    }
    if names.contains(['#', '\n', '\r', '\0']) {
        bail!("{names:?} is not a host name");
    }
    Ok(())
}

fn check_comment(comment: &str) -> Result<()> {
    if comment.trim().contains(['\n', '\r']) {
        bail!("the comment must be one line");
    }
    Ok(())
}
