//! The `options` of `archive.extracted` for a tar file. The common ones need no `tar` program.

use brine_data::{Result, error};

use crate::families::cmd::split_words;

/// Extract, be verbose, and the compressions, which the file's first bytes tell anyway.
const PLAIN_LETTERS: &str = "xvfzjJap";
const PLAIN_WORDS: [&str; 9] =
    ["extract", "verbose", "gzip", "gunzip", "bzip2", "xz", "zstd", "auto-compress", "preserve-permissions"];

#[derive(Default)]
pub(super) struct TarOptions {
    pub strip: usize,
    pub no_same_owner: bool,
    /// All arguments for `tar` but the file, if one of the options calls for the program.
    pub for_program: Option<Vec<String>>,
}

impl TarOptions {
    pub fn parse(line: &str) -> Result<TarOptions> {
        let (mut options, mut is_plain) = (TarOptions::default(), true);
        let (mut letters, mut others) = ("xv".to_owned(), Vec::new());
        let mut words = split_words(line)?.into_iter().enumerate();
        while let Some((position, word)) = words.next() {
            let (name, value) = word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            if matches!(name, "--strip" | "--strip-component" | "--strip-components") {
                let count = value.map(String::from).or_else(|| words.next().map(|(_, count)| count));
                options.strip =
                    count.and_then(|count| count.parse().ok()).ok_or_else(|| error!("{name} needs a number"))?;
                others.push(format!("--strip-components={}", options.strip));
                continue;
            }
            let are_plain = |letters: &str| letters.chars().all(|letter| PLAIN_LETTERS.contains(letter));
            match (word.strip_prefix("--"), word.strip_prefix('-')) {
                (Some("no-same-owner"), _) => options.no_same_owner = true,
                (Some(long), _) => is_plain &= PLAIN_WORDS.contains(&long),
                (None, Some(short)) => is_plain &= are_plain(short),
                (None, None) if position == 0 => {
                    is_plain &= are_plain(&word);
                    letters.extend(word.chars().filter(|letter| !"xvf".contains(*letter)));
                    continue;
                }
                (None, None) => is_plain = false,
            }
            // A second "verbose" would turn the names that `tar` prints into a table.
            others.extend(Some(word).filter(|word| !matches!(word.as_str(), "v" | "-v" | "--verbose")));
        }
        options.for_program = (!is_plain).then(|| [letters].into_iter().chain(others).collect());
        Ok(options)
    }
}
