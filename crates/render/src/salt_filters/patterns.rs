//! Regular expressions and globs.

use brine_data::args::OneOrMany;
use brine_data::regex::{self, Flags, Groups, Regex};
use brine_data::{Arguments, Result, Value, filter, glob};

#[derive(Arguments)]
struct Options {
    #[arg(default)]
    ignorecase: bool,
    #[arg(default)]
    multiline: bool,
}

impl Options {
    fn compile(&self, pattern: &str) -> Result<Regex> {
        Regex::new(pattern, Flags { ignore_case: self.ignorecase, multiline: self.multiline, ..Flags::default() })
    }
}

#[filter]
fn regex_search(txt: String, rgx: String, #[arg(flatten)] options: Options) -> Result<Option<Value>> {
    Ok(options.compile(&rgx)?.search(&txt)?.map(captured))
}

#[filter]
fn regex_match(txt: String, rgx: String, #[arg(flatten)] options: Options) -> Result<Option<Value>> {
    Ok(options.compile(&rgx)?.match_start(&txt)?.map(captured))
}

/// The groups, or the whole match if the pattern has none.
fn captured(groups: Groups<'_>) -> Value {
    let skipped = usize::from(groups.len() > 1);
    groups.into_iter().skip(skipped).collect()
}

#[filter]
fn regex_replace(txt: String, rgx: String, val: String, #[arg(flatten)] options: Options) -> Result<String> {
    Ok(options.compile(&rgx)?.substitute(&txt, &val, 0)?.0)
}

#[filter]
fn regex_escape(value: String) -> Result<String> {
    Ok(regex::escape(&value))
}

/// Each entry of the lists is tried as a glob and as a regular expression.
#[filter]
fn check_whitelist_blacklist(
    value: String,
    whitelist: OneOrMany<String>,
    blacklist: OneOrMany<String>,
) -> Result<bool> {
    let is_open = whitelist.0.iter().all(String::is_empty);
    Ok(!is_listed(&value, &blacklist.0)? && (is_open || is_listed(&value, &whitelist.0)?))
}

fn is_listed(value: &str, patterns: &[String]) -> Result<bool> {
    for pattern in patterns.iter().filter(|pattern| !pattern.is_empty()) {
        // A glob such as `*.example` is no regular expression, which is not a fault.
        let regex = Regex::new(&format!(r"\A{pattern}\Z"), Flags::default());
        if glob::matches(pattern, value) || regex.map_or(Ok(None), |regex| regex.match_start(value))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
