use brine_data::args::{parse_list, parse_value, parse_words};
use brine_data::{Args, Value, map};

use crate::generate::{self, cases};

#[test]
fn every_word_becomes_one_argument_and_only_brackets_make_a_collection() {
    cases(6000, |rng| {
        let word = generate::text(rng);
        let args = parse_words(std::slice::from_ref(&word));
        assert_eq!(args.positional.len() + args.named.len(), 1, "{word:?}");
        let is_collection = matches!(parse_value(&word), Value::List(_) | Value::Map(_));
        assert!(!is_collection || word.starts_with(['[', '{']), "{word:?}");
    });
}

#[test]
fn named_arguments_survive_the_flat_list() {
    cases(500, |rng| {
        let args = Args::named(map! { "first" => generate::value(rng, 2), "second" => generate::text(rng) });
        assert_eq!(parse_list(args.to_list()), args);
    });
}

#[test]
fn commands_and_ids_stay_text() {
    for word in ["echo a: b", "- x", "a # b", "#!/bin/sh", "20260101_1", "*", "a==b", "|", "{unclosed", "[!!str, a]"] {
        assert_eq!(parse_words(&[word.to_owned()]), Args::positional([word]));
    }
}
