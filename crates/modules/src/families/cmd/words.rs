//! Text that stands for several words.

use brine_data::args::ParamKind;
use brine_data::{FromValue, Result, Value, bail};

/// Splits a line at white space, minding quotes and backslashes. Unlike a shell it knows no comments or expansions.
pub(crate) fn split_words(line: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => {
                let Some(escaped) = characters.next() else { bail!("the command ends in a backslash") };
                if quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.get_or_insert_default().push('\\');
                }
                word.get_or_insert_default().push(escaped);
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    if quote.is_some() {
        bail!("a quotation is not closed");
    }
    words.extend(word);
    Ok(words)
}

/// A list, or text with commas between the items.
#[derive(Clone, Debug, Default)]
pub(crate) struct CommaList<T = String>(pub Vec<T>);

impl<T: FromValue> FromValue for CommaList<T> {
    const PARAM_KIND: ParamKind = ParamKind::Optional("None");

    fn from_value(value: Value) -> Result<Self> {
        let items = match value {
            Value::Null => Vec::new(),
            Value::List(items) => items,
            Value::Str(text) => {
                text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Value::from).collect()
            }
            single => vec![single],
        };
        items.into_iter().map(T::from_value).collect::<Result<_>>().map(CommaList)
    }

    fn when_absent() -> Option<Self> {
        Some(CommaList(Vec::new()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_as_python_does() {
        let words = split_words(r#"a #b 'c d'"e" "" \x "\$\"" |"#).unwrap();
        assert_eq!(words, ["a", "#b", "c de", "", "x", "\\$\"", "|"]);
        assert!(split_words("'open").is_err());
    }

    #[test]
    fn undoes_quoting() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut word = || {
                (0..random.usize(..6))
                    .filter_map(|_| random.choice(['a', ' ', '\'', '"', '\\', '#', '\n', 'é']))
                    .collect()
            };
            let words: [String; 3] = [word(), word(), word()];
            let quoted = words.each_ref().map(|word| format!("'{}'", word.replace('\'', r"'\''")));
            assert_eq!(split_words(&quoted.join(" ")).unwrap(), words);
        }
    }
}
