//! Noticing event data that has become YAML syntax.
//!
//! A template prints into text, so a minion that sends `"1\n    - tgt: '*'"` for a version could write its own
//! reaction. Wherever a string of the event shows in that text, its punctuation is blanked and the text is parsed
//! again. Punctuation that was only data leaves the outline and the letters as they were.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use brine_data::{Context, Location, Map, Result, Value, bail, error, json, yaml};

const BLANK: char = '_';
/// Strings that overlap each other can match very often.
const MOST_MATCHED_BYTES: usize = 256 << 20;

/// `text` is what the YAML or JSON renderer is about to read.
pub(super) fn check(path: &str, text: &str, event: &Map) -> Result<()> {
    let mut suspects = HashSet::new();
    event.values().for_each(|value| gather(value, event, text.len(), &mut suspects));
    let Some((blanked, first)) = blank(text, suspects)? else { return Ok(()) };
    // The renderer says best what is wrong with text that does not parse, unless it reads what YAML cannot.
    let parse = |text| yaml::parse(path, text).or_else(|_| json::parse(path, text));
    let Ok(real) = parse(text) else { return Ok(()) };
    if parse(&blanked).is_ok_and(|harmless| is_alike(&real, &harmless)) {
        return Ok(());
    }
    Err(error!("text from the event would be read as YAML syntax, so this file was not run")
        .with_hint("print event data through the filter 'json', as in {{ data['name'] | json }}")
        .at(Location::line(path, 1 + text[..first].matches('\n').count())))
}

fn gather(value: &Value, event: &Map, longest: usize, suspects: &mut HashSet<String>) {
    match value {
        Value::Str(text) if is_twin(text.trim(), event) => {
            quoted_parts(text).for_each(|part| suspect(part, longest, suspects))
        }
        Value::Str(text) => suspect(text, longest, suspects),
        Value::Bytes(bytes) => gather(&String::from_utf8_lossy(bytes).into_owned().into(), event, longest, suspects),
        Value::List(items) => items.iter().for_each(|item| gather(item, event, longest, suspects)),
        Value::Map(map) => map.keys().chain(map.values()).for_each(|item| gather(item, event, longest, suspects)),
        _ => {}
    }
}

fn suspect(text: &str, longest: usize, suspects: &mut HashSet<String>) {
    if has_syntax(text) && text.contains(char::is_alphanumeric) {
        // A list or mapping is printed as Python would, whose escapes are not those of YAML.
        let listed = Value::from(vec![text]).to_string();
        let escaped = listed.get(2..listed.len().saturating_sub(2)).unwrap_or_default();
        let forms = [text.trim_end(), text.trim(), escaped];
        suspects.extend(forms.into_iter().filter(|form| form.len() <= longest && has_syntax(form)).map(String::from));
    }
}

/// Whether `text` is one line of JSON for a list or mapping that the event has too, as a webhook's `body` is for its
/// `post`. Printing the one through `json` gives the other, whose brackets are then no surprise.
fn is_twin(text: &str, event: &Map) -> bool {
    fn is_near(value: &Value, wanted: &Value, depth: usize) -> bool {
        let mut fields = value.as_map().into_iter().flat_map(Map::values);
        value == wanted || depth > 0 && fields.any(|field| is_near(field, wanted, depth - 1))
    }
    text.starts_with(['{', '['])
        && !text.contains(['\n', '\r'])
        && json::parse("", text).is_ok_and(|parsed| event.values().any(|value| is_near(value, &parsed, 2)))
}

/// The strings in JSON text, as they are spelt.
fn quoted_parts(text: &str) -> impl Iterator<Item = &str> {
    let mut is_escaped = false;
    let is_quote = move |letter: char| {
        let is_plain = !is_escaped;
        is_escaped = is_plain && letter == '\\';
        is_plain && letter == '"'
    };
    text.split(is_quote).skip(1).step_by(2)
}

fn has_syntax(text: &str) -> bool {
    syntax(text).next().is_some()
}

/// Where `text` has a character that YAML could take for syntax.
fn syntax(text: &str) -> impl Iterator<Item = usize> {
    let is_syntax = |(at, letter): &(usize, char)| {
        let (before, after) = (&text[..*at], &text[at + letter.len_utf8()..]);
        let ends_word = || after.chars().next().is_none_or(char::is_whitespace);
        match letter {
            '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' | '"' | '\'' | ',' | '[' | ']' | '{' | '}' => true,
            ':' => ends_word(),
            '#' => before.chars().next_back().is_none_or(char::is_whitespace),
            '-' | '?' => before.is_empty() && ends_word(),
            '&' | '*' | '!' | '|' | '>' => before.is_empty(),
            _ => false,
        }
    };
    text.char_indices().filter(is_syntax).map(|(at, _)| at)
}

/// The text with the syntax of all suspects blanked, and where the likeliest one starts. `None` if none shows.
fn blank(text: &str, suspects: HashSet<String>) -> Result<Option<(String, usize)>> {
    if suspects.is_empty() {
        return Ok(None);
    }
    let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(&suspects);
    let (mut marked, mut matched, mut longest) = (vec![false; text.len()], 0, 0..0);
    for found in finder.context(|| "the event is too large to check")?.find_overlapping_iter(text) {
        matched += found.len();
        if matched > MOST_MATCHED_BYTES {
            bail!("the event repeats itself too often to be checked");
        }
        syntax(&text[found.range()]).for_each(|at| marked[found.start() + at] = true);
        if found.len() > longest.len() {
            longest = found.range();
        }
    }
    let blanked = || text.char_indices().map(|(at, letter)| if marked[at] { BLANK } else { letter }).collect();
    Ok((matched > 0).then(|| (blanked(), longest.start)))
}

fn is_alike(real: &Value, harmless: &Value) -> bool {
    match (real, harmless) {
        (Value::Map(real), Value::Map(harmless)) => {
            real.len() == harmless.len()
                && real.iter().zip(harmless).all(|(a, b)| is_alike(a.0, b.0) && is_alike(a.1, b.1))
        }
        (Value::List(real), Value::List(harmless)) => {
            real.len() == harmless.len() && real.iter().zip(harmless).all(|(a, b)| is_alike(a, b))
        }
        (Value::Map(_) | Value::List(_), _) | (_, Value::Map(_) | Value::List(_)) => false,
        _ => letters(real) == letters(harmless),
    }
}

fn letters(scalar: &Value) -> String {
    scalar.to_string().chars().filter(|letter| letter.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use brine_data::map;

    use super::*;

    fn passes(template: &str, sent: &str, printed: &str) -> bool {
        check("r.sls", &template.replace('%', printed), &map! { "data" => map! { "x" => sent } }).is_ok()
    }

    #[test]
    fn data_that_adds_or_hides_structure_is_refused() {
        let cases = [
            ("- a: %\n- b: 1", "1\n- tgt: x"),
            ("- a: '%'\n", "1'\n- tgt: 'x"),
            ("- a: \"%\"\n", "1\"\r- tgt: \"x"),
            ("{a: %, b: 1}", "1, tgt: x"),
            ("{a: %, b: 1}", "1, b: 2} #"),
            ("a: |\n  %\n", "x\u{2028}b: 1"),
            ("a: %", "[x]"),
            ("- %", "runas: root"),
            ("a: &secret x\nb: %", "*secret"),
        ];
        for (template, sent) in cases {
            assert!(!passes(template, sent, sent), "{sent}");
            assert!(!passes(&template.to_uppercase(), sent, &sent.to_uppercase()), "{sent}");
        }
    }

    #[test]
    fn a_webhooks_payload_may_print_as_its_body_but_not_break_out_of_quotes() {
        let passes = |template: &str, body: &str| {
            let data = map! { "body" => body, "post" => json::parse("", body).unwrap() };
            check("r.sls", &template.replace('%', body), &map! { "data" => data }).is_ok()
        };
        assert!(passes("- pillar: %", r#"{"ref": "a: \"b\", c", "n": [1, 2]}"#));
        assert!(!passes(r#"{a: "%"}"#, r#"[", tgt: x, \u0062: "]"#));
        assert!(!passes("{a: '%'}", r#"["', tgt: x, \u0062: '"]"#));
    }

    #[test]
    fn quoted_data_passes_whatever_it_holds() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet: Vec<char> = "xyz  \n\"'\\,:#[]{}-*&!é".chars().collect();
        let style = json::Style { indent: None, sort_keys: false, ascii_only: false };
        for _ in 0..2000 {
            let sent: String = (0..random.usize(4..16)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            assert!(passes("- a: %\n- b: 1", &sent, &json::write(&sent.as_str().into(), style)), "{sent:?}");
        }
        assert!(passes("a: %", "it's one, two", "it's one, two"));
    }
}
