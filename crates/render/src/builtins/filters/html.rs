//! Filters for HTML and URLs.

use std::sync::LazyLock;

use brine_data::regex::{Flags, Regex};
use brine_data::{Result, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::Table;
use crate::engine::Session;
use crate::limits::check_text;
use crate::value::{Arguments, Optional, Python, Value, View, is_space, print};

pub const FILTERS: Table = &[
    ("escape", escape),
    ("e", escape),
    ("forceescape", |_, value, arguments| {
        arguments.none().and_then(|()| print::escape(&print::string(value)?)).map(Value::from_safe_string)
    }),
    ("safe", |_, value, arguments| {
        arguments.none().and_then(|()| Ok(Value::from_safe_string(print::string(value)?.into_owned())))
    }),
    ("striptags", striptags),
    ("xmlattr", xmlattr),
    ("urlencode", urlencode),
    ("urlize", urlize),
];

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

fn escape(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.none()?;
    Ok(Value::from_safe_string(print::escaped(value)?.into_owned()))
}

fn striptags(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.none()?;
    let text = remove_between(&remove_between(&print::string(value)?, "<!--", "-->"), "<", ">");
    let words: Vec<&str> = text.split(is_space).filter(|word| !word.is_empty()).collect();
    Ok(unescape(&words.join(" ")).into())
}

fn remove_between(mut text: &str, open: &str, close: &str) -> String {
    let mut out = String::new();
    while let Some(start) = text.find(open)
        && let Some(length) = text[start..].find(close)
    {
        out.push_str(&text[..start]);
        text = &text[start + length + close.len()..];
    }
    out + text
}

/// Knows numbered entities, and those named ones that escaping makes.
fn unescape(text: &str) -> String {
    let mut parts = text.split('&');
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest))) {
            Some((character, rest)) => out.extend([character].into_iter().chain(rest.chars())),
            None => out.extend(["&", part]),
        }
    }
    out
}

fn entity(name: &str) -> Option<char> {
    let named = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", '\u{a0}')];
    let Some(number) = name.strip_prefix('#') else {
        return named.into_iter().find(|(known, _)| *known == name).map(|(_, character)| character);
    };
    let code = number.strip_prefix(['x', 'X']).map_or(number.parse(), |digits| u32::from_str_radix(digits, 16));
    char::from_u32(code.ok()?)
}

fn xmlattr(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [autospace] = arguments.optional(["autospace"])?;
    let mut out = String::new();
    for (name, value) in value.dict()?.pairs() {
        if name.text()?.contains(|next: char| next.is_ascii_whitespace() || "/>=".contains(next)) {
            bail!("'{name}' cannot be the name of an attribute");
        }
        if !matches!(value.view(), View::None | View::Undefined(_)) {
            out.push_str(&format!(" {}=\"{}\"", print::escaped(&name)?, print::escaped(&value)?));
            check_text(out.len())?;
        }
    }
    Ok(if autospace.flag_or(true)? { &out } else { out.trim_start() }.into())
}

fn urlencode(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.none()?;
    let quote = |value: &Value, set| -> Result<String> {
        Ok(match value.view() {
            View::Bytes(bytes) => percent_encode(bytes, set).to_string(),
            _ => percent_encode(print::string(value)?.as_bytes(), set).to_string(),
        })
    };
    let pairs: Vec<Vec<Value>> = match value.view() {
        View::Dict(dict) => dict.pairs().into_iter().map(|(key, value)| vec![key, value]).collect(),
        View::Seq(_) | View::DictPart(_) => value.items()?.iter().map(Python::items).collect::<Result<_>>()?,
        _ => return quote(value, IN_PATH).map(Value::from),
    };
    let mut query = String::new();
    for pair in &pairs {
        let [key, value] = &pair[..] else { bail!("each item must be a pair") };
        query.extend([if query.is_empty() { "" } else { "&" }, &quote(key, IN_QUERY)?, "=", &quote(value, IN_QUERY)?]);
        check_text(query.len())?;
    }
    Ok(query.replace("%20", "+").into())
}

const WEB_ADDRESS: &str = concat!(
    r"(?i)^((https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})",
    r"|([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)",
    r"|https?://(\d{1,3}(\.\d{1,3}){3}|\[([\da-f]{0,4}:){2}([\da-f]{0,4}:?){1,6}\]))",
    r"(:\d{1,5})?([/?#]\S*)?$",
);
const MAIL_ADDRESS: &str = r"^\S+@\w[\w.-]*\.\w+$";

static ADDRESSES: LazyLock<Result<[Regex; 2]>> =
    LazyLock::new(|| Ok([Regex::new(WEB_ADDRESS, Flags::default())?, Regex::new(MAIL_ADDRESS, Flags::default())?]));

fn urlize(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [limit, nofollow, target, rel, schemes] =
        arguments.optional(["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?;
    let mut relations: Vec<&str> =
        rel.maybe_text()?.unwrap_or_default().split_whitespace().chain(["noopener"]).collect();
    relations.extend(nofollow.flag()?.then_some("nofollow"));
    relations.sort_unstable();
    relations.dedup();
    let mut attributes = format!(" rel=\"{}\"", print::escape(&relations.join(" "))?);
    if let Some(target) = target.maybe_text()? {
        attributes += &format!(" target=\"{}\"", print::escape(target)?);
    }
    let schemes = schemes.given().map_or(Ok(Vec::new()), Python::items)?;
    let limit = usize::try_from(limit.whole_or(i64::MAX)?).unwrap_or(0);
    let [web, mail] = ADDRESSES.as_ref().map_err(Clone::clone)?;

    let mut out = String::new();
    for word in print::escaped(value)?.split_inclusive(is_space) {
        let (head, address, tail) = split_punctuation(word);
        let mailbox = address.strip_prefix("mailto:").unwrap_or(address);
        let link = if web.is_found(address)? {
            let scheme =
                if address.starts_with("http://") || address.starts_with("https://") { "" } else { "https://" };
            let shown: String = address.chars().take(limit).collect();
            format!(
                "<a href=\"{scheme}{address}\"{attributes}>{shown}{}</a>",
                if shown == address { "" } else { "..." }
            )
        } else if !mailbox.contains(':') && !mailbox.starts_with("www.") && mail.is_found(mailbox)? {
            format!("<a href=\"mailto:{mailbox}\">{mailbox}</a>")
        } else if schemes
            .iter()
            .filter_map(Value::as_str)
            .any(|scheme| address != scheme && address.starts_with(scheme))
        {
            format!("<a href=\"{address}\"{attributes}>{address}</a>")
        } else {
            address.to_owned()
        };
        out.extend([head, &link, tail]);
        check_text(out.len())?;
    }
    Ok(out.into())
}

/// Brackets before an address, the address, and the punctuation after it that is not a bracket of its own.
fn split_punctuation(word: &str) -> (&str, &str, &str) {
    let mut rest = word;
    while let Some(shorter) = ["(", "&lt;"].iter().find_map(|open| rest.strip_prefix(open)) {
        rest = shorter;
    }
    let mut address = rest.trim_end_matches(is_space);
    while let Some(shorter) = [")", ".", ",", "&gt;"].iter().find_map(|close| address.strip_suffix(close)) {
        address = shorter;
    }
    let unclosed = address.matches('(').count().saturating_sub(address.matches(')').count());
    let closing = rest[address.len()..].match_indices(')').take(unclosed).last();
    let (address, tail) = rest.split_at(address.len() + closing.map_or(0, |(at, _)| at + 1));
    (&word[..word.len() - rest.len()], address, tail)
}
