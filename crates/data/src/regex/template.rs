//! The replacement text of `re.sub`.

use super::Regex;
use super::translate::{control_character, octal_escape, take_group_number};
use crate::{Result, bail, error};

/// Text with `\1`, `\g<name>` and escapes such as `\n`.
#[derive(Clone, Debug)]
pub struct Template(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Group(usize),
}

impl Template {
    pub fn parse(template: &str, regex: &Regex) -> Result<Template> {
        let (mut pieces, mut rest) = (Vec::new(), template);
        while let Some((text, escaped)) = rest.split_once('\\') {
            pieces.push(Piece::Text(text.into()));
            rest = escaped;
            match escape(&mut rest, regex).map_err(|error| error.within("invalid replacement"))? {
                Piece::Group(number) if number > regex.group_count() => {
                    bail!("invalid replacement: the pattern has no group {number}")
                }
                piece => pieces.push(piece),
            }
        }
        pieces.push(Piece::Text(rest.into()));
        Ok(Template(pieces))
    }

    /// A group that took no part in the match is empty.
    pub fn expand(&self, groups: &[Option<&str>]) -> String {
        let texts = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.as_str(),
            Piece::Group(number) => groups.get(*number).copied().flatten().unwrap_or_default(),
        });
        texts.collect()
    }
}

/// Reads what follows a backslash.
fn escape(rest: &mut &str, regex: &Regex) -> Result<Piece> {
    if let Some((name, after)) = rest.strip_prefix("g<").and_then(|reference| reference.split_once('>')) {
        *rest = after;
        let named = regex.group_names().iter().find(|(known, _)| known == name).map(|(_, number)| *number);
        let number = named.or_else(|| name.parse().ok());
        return number.map(Piece::Group).ok_or_else(|| error!("the pattern has no group '{name}'"));
    }
    if let Some(character) = octal_escape(rest, false) {
        return Ok(Piece::Text(character.into()));
    }
    if let Some(number) = take_group_number(rest) {
        return Ok(Piece::Group(number));
    }
    let mut chars = rest.chars();
    let Some(letter) = chars.next() else { bail!("it ends in a lone backslash") };
    *rest = chars.as_str();
    Ok(Piece::Text(match control_character(letter) {
        Some(character) => character.into(),
        None if letter == '\\' => letter.into(),
        None if letter.is_ascii_alphabetic() => {
            return Err(error!("unknown escape \\{letter}").with_hint("write a backslash as \\\\"));
        }
        None => format!("\\{letter}"),
    }))
}
