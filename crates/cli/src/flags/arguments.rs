//! Reading a function's arguments.

use brine_data::args::parse_words;
use brine_data::{Args, Result};

use crate::console;

#[derive(clap::Args)]
pub struct ArgumentFlags {
    /// Read more arguments from standard input, one a line
    #[arg(long)]
    args_stdin: bool,
    /// Pass these named arguments as text, instead of reading them as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,
}

impl ArgumentFlags {
    /// The words of the command line, and then those from standard input.
    pub fn complete(&self, mut words: Vec<String>) -> Result<Vec<String>> {
        while self.args_stdin
            && let Some(line) = console::read_line()?
        {
            words.push(line);
        }
        Ok(words)
    }

    pub fn parse(&self, words: &[String]) -> Args {
        let mut args = parse_words(words);
        let named = words.iter().filter_map(|word| word.split_once('='));
        args.named.extend(named.filter(|(name, _)| self.no_parse.iter().any(|verbatim| verbatim.trim() == *name)));
        args
    }
}
