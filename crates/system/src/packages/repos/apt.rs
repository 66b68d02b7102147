//! apt's sources, in the one-line format (`.list`) and in deb822 (`.sources`).

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use brine_data::{Result, bail, error};

use super::{Edit, files_in, read};

pub const MAIN_FILE: &str = "/etc/apt/sources.list";
const FOLDER: &str = "/etc/apt/sources.list.d";
/// Options whose two names differ by more than case. Their values are lists.
const FIELD_NAMES: [(&str, &str); 3] = [("arch", "Architectures"), ("lang", "Languages"), ("target", "Targets")];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// `deb` or `deb-src`.
    pub kind: String,
    /// Under their names in the one-line format.
    pub options: Vec<(String, String)>,
    pub uri: String,
    pub suite: String,
    pub components: Vec<String>,
    pub disabled: bool,
    pub comment: String,
}

/// All files of sources.
pub struct Sources(Vec<File>);

pub struct File {
    pub path: PathBuf,
    original: String,
    blocks: Vec<Block>,
}

/// A line or a paragraph, with the sources that it defines.
struct Block {
    text: String,
    sources: Vec<Source>,
}

impl Source {
    pub fn parse(line: &str) -> Result<Source> {
        Source::from_line(line.trim()).filter(|source| source.check().is_ok()).ok_or_else(|| {
            error!("{line:?} is not an apt source").with_hint("write it as 'deb [OPTIONS] URI SUITE COMPONENT...'")
        })
    }

    fn from_line(line: &str) -> Option<Source> {
        let entry = line.trim_start_matches(['#', ' ', '\t']);
        let (entry, comment) = entry.split_once('#').unwrap_or((entry, ""));
        let (kind, rest) = entry.split_once([' ', '\t']).filter(|(kind, _)| matches!(*kind, "deb" | "deb-src"))?;
        let (options, rest) = match rest.trim_start().strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']')?,
            None => ("", rest),
        };
        let option = |word: &str| word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
        let mut words = rest.split_whitespace().map(str::to_owned);
        Some(Source {
            kind: kind.to_owned(),
            options: options.split_whitespace().map(option).collect::<Option<_>>()?,
            uri: words.next().filter(|uri| uri.contains(':'))?,
            suite: words.next()?,
            components: words.collect(),
            disabled: line.trim_start().starts_with('#'),
            comment: comment.trim().to_owned(),
        })
    }

    /// Refuses parts that would be read back as something else.
    pub fn check(&self) -> Result<()> {
        let values = self.options.iter().map(|(_, value)| value);
        for word in [&self.uri, &self.suite].into_iter().chain(&self.components).chain(values) {
            if word.is_empty() || word.contains(|sign: char| sign.is_whitespace() || sign.is_control() || sign == '#') {
                bail!("{word:?} cannot be part of an apt source");
            }
        }
        if self.comment.contains(char::is_control) {
            bail!("the comment of an apt source must be one line");
        }
        Ok(())
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn set_option(&mut self, name: &str, value: &str) {
        match self.options.iter_mut().find(|(own, _)| own == name) {
            Some((_, old)) => value.clone_into(old),
            None => self.options.push((name.to_owned(), value.to_owned())),
        }
    }

    pub fn architectures(&self) -> BTreeSet<&str> {
        self.option("arch").into_iter().flat_map(|list| list.split(',')).collect()
    }

    /// Whether both would give apt some of the same lists.
    pub fn overlaps(&self, other: &Source) -> bool {
        let shared = self.components.iter().any(|component| other.components.contains(component));
        (&self.kind, self.uri.trim_end_matches('/'), &self.suite)
            == (&other.kind, other.uri.trim_end_matches('/'), &other.suite)
            && (shared || self.components.is_empty() || other.components.is_empty())
    }

    /// Whether they differ in nothing but order, a final slash or the comment.
    pub fn is_equivalent(&self, other: &Source) -> bool {
        let other_options =
            |source: &Source| BTreeSet::from_iter(source.options.iter().filter(|(name, _)| name != "arch").cloned());
        self.overlaps(other)
            && self.disabled == other.disabled
            && BTreeSet::from_iter(&self.components) == BTreeSet::from_iter(&other.components)
            && self.architectures() == other.architectures()
            && other_options(self) == other_options(other)
    }

    fn paragraph(&self) -> String {
        let mut text = format!("Types: {}\nURIs: {}\nSuites: {}\n", self.kind, self.uri, self.suite);
        if !self.components.is_empty() {
            text += &format!("Components: {}\n", self.components.join(" "));
        }
        for (name, value) in &self.options {
            text += &match FIELD_NAMES.iter().find(|(option, _)| option == name) {
                Some((_, field)) => format!("{field}: {}\n", value.replace(',', " ")),
                None => format!("{}:{}{value}\n", capitalized(name), if value.starts_with('\n') { "" } else { " " }),
            };
        }
        text + if self.disabled { "Enabled: no\n" } else { "" }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.disabled { "# " } else { "" }, self.kind)?;
        if !self.options.is_empty() {
            write!(
                f,
                " [{}]",
                Vec::from_iter(self.options.iter().map(|(name, value)| format!("{name}={value}"))).join(" ")
            )?;
        }
        [&self.uri, &self.suite].into_iter().chain(&self.components).try_for_each(|word| write!(f, " {word}"))?;
        if self.comment.is_empty() { Ok(()) } else { write!(f, " #{}", self.comment) }
    }
}

impl Sources {
    pub fn load() -> Result<Sources> {
        let paths = [PathBuf::from(MAIN_FILE)].into_iter().chain(files_in(Path::new(FOLDER), &["list", "sources"])?);
        paths.map(|path| Ok(File::new(read(&path)?, path))).collect::<Result<_>>().map(Sources)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&File, &Source)> {
        self.0.iter().flat_map(|file| file.sources().map(move |source| (file, source)))
    }

    /// Any file, also one that does not exist yet or that apt does not read.
    pub fn file(&mut self, path: &Path) -> Result<&mut File> {
        if !self.0.iter().any(|file| file.path == path) {
            self.0.push(File::new(read(path)?, path.to_owned()));
        }
        self.0.iter_mut().find(|file| file.path == path).ok_or_else(|| error!("{} was not read", path.display()))
    }

    pub fn files(&mut self) -> &mut [File] {
        &mut self.0
    }

    /// Moves the lines of all `.list` files into the main file, each once, and drops what is no source. Lines are not
    /// merged: a state for one of them would then take the components of the others away.
    pub fn consolidate(&mut self) -> Result<()> {
        let mut lines: Vec<Source> = Vec::new();
        for file in self.0.iter_mut().filter(|file| !file.is_deb822()) {
            for source in file.sources() {
                if !lines.iter().any(|line| line.is_equivalent(source)) {
                    lines.push(source.clone());
                }
            }
            file.clear();
        }
        let main = self.file(Path::new(MAIN_FILE))?;
        lines.into_iter().for_each(|line| main.add(line));
        Ok(())
    }

    /// A file in the folder goes when its last source does.
    pub fn edits(&self) -> Vec<Edit> {
        let edit = |file: &File| {
            let kept = file.sources().next().is_some() || !file.path.starts_with(FOLDER);
            Edit { path: file.path.clone(), contents: kept.then(|| file.text().into_bytes()) }
        };
        self.0.iter().filter(|file| file.text() != file.original).map(edit).collect()
    }
}

impl File {
    fn new(original: String, path: PathBuf) -> File {
        let mut file = File { path, original, blocks: Vec::new() };
        file.blocks = if file.is_deb822() {
            paragraphs(&file.original).into_iter().map(|text| Block { sources: parse_paragraph(&text), text }).collect()
        } else {
            let block =
                |line: &str| Block { text: line.to_owned(), sources: Source::from_line(line).into_iter().collect() };
            file.original.split_inclusive('\n').map(block).collect()
        };
        file
    }

    pub fn is_deb822(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "sources")
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.blocks.iter().flat_map(|block| &block.sources)
    }

    pub fn clear(&mut self) {
        self.blocks.clear();
    }

    pub fn add(&mut self, source: Source) {
        let text = self.text();
        let ending = if self.is_deb822() { "\n\n" } else { "\n" };
        let missing = ending.len().saturating_sub(text.len() - text.trim_end_matches('\n').len());
        let gap = if text.is_empty() { String::new() } else { "\n".repeat(missing) };
        let comment = if self.is_deb822() && !source.comment.is_empty() {
            format!("# {}\n", source.comment)
        } else {
            String::new()
        };
        self.blocks.push(Block { text: gap + &comment, sources: Vec::new() });
        self.blocks.push(Block { text: spelled(self.is_deb822(), &source), sources: vec![source] });
    }

    /// Puts what `change` returns in the place of each source. A paragraph that stands for several is taken apart
    /// if one of them changes.
    pub fn edit(&mut self, mut change: impl FnMut(&Source) -> Option<Source>) {
        let deb822 = self.is_deb822();
        for block in &mut self.blocks {
            let sources: Vec<Source> = block.sources.iter().filter_map(&mut change).collect();
            if sources != block.sources {
                let comments = block.text.lines().filter(|line| deb822 && line.starts_with('#'));
                let comments: String = comments.map(|line| format!("{line}\n")).collect();
                let entries = Vec::from_iter(sources.iter().map(|source| spelled(deb822, source)));
                *block = Block { text: comments + &entries.join("\n"), sources };
            }
        }
    }

    fn text(&self) -> String {
        self.blocks.iter().map(|block| block.text.as_str()).collect()
    }
}

fn spelled(deb822: bool, source: &Source) -> String {
    if deb822 { source.paragraph() } else { format!("{source}\n") }
}

/// Each empty line is a piece of its own.
fn paragraphs(text: &str) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    for line in text.split_inclusive('\n') {
        match pieces.last_mut() {
            Some(open) if !open.trim().is_empty() && !line.trim().is_empty() => open.push_str(line),
            _ => pieces.push(line.to_owned()),
        }
    }
    pieces
}

fn parse_paragraph(text: &str) -> Vec<Source> {
    let mut fields: Vec<(String, String)> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        match (fields.last_mut(), line.split_once(':')) {
            (Some((_, value)), _) if line.starts_with([' ', '\t']) => *value += &format!("\n{line}"),
            (_, Some((name, value))) => fields.push((name.to_lowercase(), value.trim().to_owned())),
            _ => {}
        }
    }
    let mut take = |name: &str| -> Vec<String> {
        let taken = fields.extract_if(.., |(own, _)| own == name).last().unwrap_or_default();
        taken.1.split_whitespace().map(str::to_owned).collect()
    };
    let (kinds, uris, suites, components) = (take("types"), take("uris"), take("suites"), take("components"));
    let disabled =
        take("enabled").first().is_some_and(|word| matches!(word.to_lowercase().as_str(), "no" | "false" | "0"));
    let option =
        |(name, value): (String, String)| match FIELD_NAMES.iter().find(|(_, field)| field.eq_ignore_ascii_case(&name))
        {
            Some((option, _)) => ((*option).to_owned(), Vec::from_iter(value.split_whitespace()).join(",")),
            None => (name, value),
        };
    let shared =
        Source { options: fields.into_iter().map(option).collect(), components, disabled, ..Source::default() };
    let mut sources = Vec::new();
    for uri in &uris {
        for suite in &suites {
            let source =
                |kind: &String| Source { kind: kind.clone(), uri: uri.clone(), suite: suite.clone(), ..shared.clone() };
            sources.extend(kinds.iter().map(source));
        }
    }
    sources
}

fn capitalized(name: &str) -> String {
    let word = |word: &str| {
        String::from_iter(word.chars().take(1).map(|first| first.to_ascii_uppercase()).chain(word.chars().skip(1)))
    };
    Vec::from_iter(name.split('-').map(word)).join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_other_sources_of_a_paragraph() {
        let text = "Types: deb\n# note\nURIs: http://a\nSuites: one two\nComponents: main\nSigned-By:\n KEY\n .\n\n\
                    types: deb\nuris: http://b\nsuites: ./\n";
        let mut file = File::new(text.to_owned(), "a.sources".into());
        file.edit(|source| (source.suite != "one").then(|| source.clone()));
        let expected = "# note\nTypes: deb\nURIs: http://a\nSuites: two\nComponents: main\nSigned-By:\n KEY\n .\n\n\
                        types: deb\nuris: http://b\nsuites: ./\n";
        assert_eq!(file.text(), expected);
    }

    #[test]
    fn what_is_added_is_read_back_and_disturbs_nothing() {
        let pieces = [
            "deb ",
            "[",
            "]",
            "arch=a,b ",
            "http://x ",
            "main ",
            "#",
            "\n",
            "\n",
            " ",
            "Types: deb",
            "URIs: x:",
            "Suites: é",
        ];
        let added = Source::parse("# deb [arch=amd64,i386 signed-by=/k.gpg] http://h/d stable main contrib").unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for name in ["a.list", "a.sources"].into_iter().cycle().take(2000) {
            let text: String = (0..random.usize(..14)).filter_map(|_| random.choice(pieces)).collect();
            let mut file = File::new(text.clone(), name.into());
            assert_eq!(file.text(), text);
            file.add(added.clone());
            let reread = File::new(file.text(), name.into());
            assert_eq!(Vec::from_iter(reread.sources()), Vec::from_iter(file.sources()), "{text:?}");
        }
    }
}
