use brine_data::glob;
use brine_data::regex::{self, Flags, Regex};

use crate::generate::{self, cases};

#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    "a", "b", "é", " ", "#", "\n", ".", "*", "+", "?", "|", "^", "$", "(", ")", "(?:", "(?P<n>", "(?P=n)", "(?=", "(?<!",
    "(?i)", "(?x)", "(?#", "(?(1)", "[", "[^", "]", "-", "&&", "[:alpha:]", "{", "}", "{2}", "{,2}", ",", "\\", "\\1",
    "\\0", "\\b", "\\d", "\\Z", "\\x4", "\\u00e9", "\\g<", ">", "\\<",
];

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern, Flags::default()).unwrap()
}

#[test]
fn any_pattern_is_refused_by_name_or_splits_text_without_loss() {
    cases(2500, |rng| {
        let (pattern, template) = (generate::from_pieces(rng, SYNTAX, 6), generate::from_pieces(rng, SYNTAX, 3));
        let text = generate::from_pieces(rng, &["a", "b", "é", "\n", "-"], 8);
        match Regex::new(&pattern, Flags { verbose: rng.bool(), multiline: rng.bool(), ..Flags::default() }) {
            Err(error) => assert!(error.message().contains(&pattern), "{error}"),
            Ok(regex) => {
                let (same, count) = regex.substitute(&text, r"\g<0>", 0).unwrap();
                assert_eq!(same, text, "{pattern:?}");
                if let Ok((_, replaced)) = regex.substitute(&text, &template, 0) {
                    assert_eq!(replaced, count, "{pattern:?} {template:?}");
                }
            }
        }
    });
}

#[test]
fn escaped_text_matches_just_itself() {
    cases(500, |rng| {
        let text = generate::from_pieces(rng, SYNTAX, 5) + &generate::text(rng);
        let regex = Regex::new(&regex::escape(&text), Flags { verbose: rng.bool(), ..Flags::default() }).unwrap();
        assert_eq!(regex.match_start(&text).unwrap(), Some(vec![Some(text.as_str())]));
    });
}

#[test]
fn the_syntax_is_pythons_where_rusts_differs() {
    let cases = [
        ("a$", "a\n", "X\n"),
        (r"a\Z", "a\n", "a\n"),
        ("a{,2}b", "aaab", "aX"),
        ("a{", "a{", "X"),
        ("[a&&b]", "&", "X"),
        ("[[]", "[", "X"),
        ("[]a]", "]", "X"),
        (r"\<a\>", "<a>", "X"),
        ("^|a", "ab", "XXb"),
        ("b*?", "ba", "XXXaX"),
        ("a*", "baa", "XbXX"),
        (r"(?P<n>a)(?P=n)", "aab", "Xb"),
    ];
    for (pattern, text, expected) in cases {
        assert_eq!(compiled(pattern).substitute(text, "X", 0).unwrap().0, expected, "{pattern}");
    }
}

#[test]
fn a_glob_agrees_with_the_regular_expression_for_it() {
    cases(1000, |rng| {
        let pattern = generate::from_pieces(rng, &["a", "b", "é", "*", "?", "[ab]", "[!a]"], 6);
        let text = generate::from_pieces(rng, &["a", "b", "é", "/"], 6);
        let translated = pattern.replace('*', ".*").replace('?', ".").replace('!', "^") + r"\Z";
        let expected = compiled(&translated).match_start(&text).unwrap().is_some();
        assert_eq!(glob::matches(&pattern, &text), expected, "{pattern:?} {text:?}");
    });
}
