//! One command line, and the rules that hold for all of them.

use std::ffi::OsString;

use brine_config::Flavor;
use brine_data::error;
use brine_modules::grains::SALT_VERSION;
use clap::{Arg, ArgAction, Command, Parser};

use crate::exit::Stop;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Invocation {
    pub flavor: Flavor,
    /// As the user typed it: `brine call` or `salt-call`.
    pub name: String,
    pub words: Vec<OsString>,
}

/// A flag of Salt's that brine does not have: its spellings, and what to do instead.
pub type Refused = (&'static [&'static str], &'static str);

const REFUSED_EVERYWHERE: &[Refused] = &[(&["--saltfile"], "give the options on the command line")];

impl Invocation {
    pub fn parse<T: Parser>(&self, refused: &[Refused]) -> Result<T, Stop> {
        let mut command = self.configure(T::command());
        self.screen(&command, refused)?;
        let matches = command.try_get_matches_from_mut(&self.words).map_err(Stop::Arguments)?;
        T::from_arg_matches(&matches).map_err(|error| Stop::Arguments(error.format(&mut command)))
    }

    /// The name of another command, as this user would type it.
    pub fn sibling(&self, subcommand: &str) -> String {
        match self.flavor {
            Flavor::Brine => format!("brine {subcommand}"),
            Flavor::Salt => format!("salt-{subcommand}"),
        }
    }

    pub fn configure(&self, command: Command) -> Command {
        let (name, version) = match self.flavor {
            Flavor::Brine => ("brine", VERSION.to_owned()),
            // Scripts read the second word to learn which features they can use.
            Flavor::Salt => (self.name.as_str(), format!("{SALT_VERSION} (brine {VERSION})")),
        };
        let version_flag = Arg::new("version").short('V').long("version").alias("versions-report");
        command
            .name(name.to_owned())
            .bin_name(&self.name)
            .version(version)
            .disable_version_flag(true)
            .arg(version_flag.action(ArgAction::Version).help("Print the version"))
            .arg(Arg::new("hard-crash").long("hard-crash").action(ArgAction::SetTrue).hide(true))
            .no_binary_name(true)
            .infer_long_args(true)
            .args_override_self(true)
    }

    /// Refuses Salt's other flags by name, and an option that would take a word such as `test=True` for its value.
    fn screen(&self, command: &Command, refused: &[Refused]) -> Result<(), Stop> {
        let mut words = self.words.iter().map(|word| word.to_string_lossy()).take_while(|word| word != "--").peekable();
        while let Some(word) = words.next() {
            let name = word.split('=').next().unwrap_or_default();
            if let Some((_, advice)) = refused.iter().chain(REFUSED_EVERYWHERE).find(|(names, _)| names.contains(&name))
            {
                return Err(Stop::Usage(error!("brine does not support the option {name}").with_hint(*advice)));
            }
            let Some(option) = awaiting_value(command, &word) else { continue };
            if let Some(next) = words.next_if(|next| is_named_argument(next)) {
                let long = option.get_long().unwrap_or_default();
                let error = error!("the option {word} needs a value, and '{next}' looks like a function's argument");
                return Err(Stop::Usage(error.with_hint(format!("if that is the value, write --{long}={next}"))));
            }
        }
        Ok(())
    }
}

/// The option that `word` ends in, if it takes the next word for its value.
fn awaiting_value<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    let takes_value = |option: &&Arg| option.get_action().takes_values();
    if let Some(typed) = word.strip_prefix("--") {
        let names =
            |option: &'a Arg| option.get_long().into_iter().chain(option.get_all_aliases().into_iter().flatten());
        let exact = command.get_arguments().find(|option| names(option).any(|name| name == typed));
        let shortened = || command.get_arguments().find(|option| names(option).any(|name| name.starts_with(typed)));
        return exact.or_else(shortened).filter(takes_value);
    }
    let mut letters = word.strip_prefix('-')?.chars();
    let with_value =
        |letter| command.get_arguments().filter(takes_value).find(|option| option.get_short() == Some(letter));
    letters.find_map(with_value).filter(|_| letters.next().is_none())
}

fn is_named_argument(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    })
}
