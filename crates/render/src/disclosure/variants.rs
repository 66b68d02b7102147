//! Every shape that the output of an allowed template can take: one for each way through its branches.

use brine_data::{Value, yaml};

use super::{Verdict, allow_list, unreadable};
use crate::syntax::{Statement, Tag};

/// Each is parsed as YAML, so these bound the work.
const MOST_VARIANTS: usize = 64;
const LARGEST_TOTAL: usize = 16 << 20;

/// Encloses the number of a printed value. `comments::check_characters` keeps it out of the source.
pub const PRINTED: char = '\u{e000}';

#[derive(Clone, Copy)]
pub enum Piece<'s> {
    /// A slice of the source.
    Text(&'s str),
    Printed,
}

pub type Variant<'s> = Vec<Piece<'s>>;

pub fn of<'s>(body: &[Statement<'s>]) -> Verdict<Vec<Variant<'s>>> {
    let (mut variants, mut total) = (vec![Variant::new()], 0);
    for statement in body {
        let endings = match &statement.kind {
            Tag::Text(text) => vec![vec![Piece::Text(text)]],
            Tag::If { .. } => {
                let mut endings = Vec::new();
                for branch in statement.kind.bodies() {
                    endings.extend(of(branch)?);
                    check_size(endings.len(), size(&endings))?;
                }
                endings
            }
            Tag::For(each) => {
                let (once, rounds) = (of(&each.body)?, allow_list::rounds(&each.items).unwrap_or(usize::MAX));
                check_size(once.len(), size(&once).saturating_mul(rounds))?;
                once.iter().map(|variant| variant.repeat(rounds)).collect()
            }
            _ => vec![vec![Piece::Printed]],
        };
        total = total * endings.len() + size(&endings) * variants.len();
        check_size(variants.len() * endings.len(), total)?;
        match &endings[..] {
            [only] => variants.iter_mut().for_each(|variant| variant.extend(only)),
            _ => {
                variants =
                    variants.iter().flat_map(|start| endings.iter().map(|end| [&start[..], end].concat())).collect()
            }
        }
    }
    Ok(variants)
}

fn size(variants: &[Variant<'_>]) -> usize {
    let text = |piece: &Piece<'_>| if let Piece::Text(text) = piece { text.len() } else { 0 };
    variants.iter().flatten().map(|piece| size_of::<Piece<'_>>() + text(piece)).sum()
}

fn check_size(count: usize, size: usize) -> Verdict<()> {
    if count > MOST_VARIANTS || size > LARGEST_TOTAL {
        return Err("it has too many branches, or is too large, to be examined".to_owned());
    }
    Ok(())
}

pub fn values(variants: &[Variant<'_>]) -> Verdict<Vec<Value>> {
    variants.iter().map(|variant| read(variant, String::push_str)).collect()
}

/// The value of a variant, with a different word for each thing printed. `write` adds its text.
pub fn read(variant: &[Piece<'_>], mut write: impl FnMut(&mut String, &str)) -> Verdict<Value> {
    let (mut output, mut printed) = (String::new(), 0);
    for piece in variant {
        match piece {
            Piece::Text(text) => write(&mut output, text),
            Piece::Printed => {
                printed += 1;
                output.push_str(&format!("{PRINTED}{printed}{PRINTED}"));
            }
        }
    }
    yaml::parse("", &(output + "\n")).map_err(unreadable)
}

/// A glob for all that a key may turn out to be.
pub fn as_pattern(key: &str) -> String {
    // What is printed may be empty, and then the space beside it is no part of the key.
    key.split(PRINTED).step_by(2).map(|part| part.trim().replace(['*', '?', '['], "_")).collect::<Vec<_>>().join("*")
}
