//! Several functions in one job: `a.x,b.y ARGS , ARGS`.

use brine_client::FunctionCall;
use brine_data::{Args, error};

use crate::exit::Stop;

pub fn split(
    functions: &str,
    words: Vec<String>,
    separator: &str,
    parse: impl Fn(&[String]) -> Args,
) -> Result<Vec<FunctionCall>, Stop> {
    let names: Vec<&str> = functions.split(',').collect();
    if names.contains(&"") {
        return Err(Stop::usage(format!("a function's name is missing in '{functions}'")));
    }
    let groups = if names.len() == 1 { vec![words] } else { group(&words, separator, names.len()) };
    if groups.len() != names.len() {
        let error = error!("{} functions were given, but arguments for {}", names.len(), groups.len());
        let hint = format!("put '{separator}' between the arguments of each two functions, even if they take none");
        return Err(Stop::Usage(error.with_hint(hint)));
    }
    Ok(names.iter().zip(groups).map(|(name, words)| FunctionCall::new(name, parse(&words))).collect())
}

/// Separators that stand alone are enough if their number fits. Otherwise those inside words count too.
fn group(words: &[String], separator: &str, wanted: usize) -> Vec<Vec<String>> {
    let groups: Vec<_> = words.split(|word| word == separator).map(<[String]>::to_vec).collect();
    if groups.len() == wanted {
        return groups;
    }
    let (mut groups, mut current) = (Vec::new(), Vec::new());
    for word in words {
        for (place, piece) in word.split(separator).enumerate() {
            if place > 0 {
                groups.push(std::mem::take(&mut current));
            }
            if !piece.is_empty() || word.is_empty() {
                current.push(piece.to_owned());
            }
        }
    }
    groups.push(current);
    groups
}
