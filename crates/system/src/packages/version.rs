//! Ordering package versions, and the conditions that states put on them.

use std::cmp::Ordering;
use std::fmt;

use brine_data::{Result, bail, glob};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Debian,
    /// Pacman's too.
    Rpm,
}

impl Scheme {
    pub fn compare(self, left: &str, right: &str) -> Ordering {
        let ((left_epoch, left), (right_epoch, right)) = (split_epoch(left), split_epoch(right));
        let parts = |version| str::rsplit_once(version, '-').unwrap_or((version, ""));
        let ((left, left_release), (right, right_release)) = (parts(left), parts(right));
        numbers(left_epoch.as_bytes(), right_epoch.as_bytes()).then_with(|| match self {
            Scheme::Debian => debian(left, right).then_with(|| debian(left_release, right_release)),
            // A version without a release stands for all of its releases.
            Scheme::Rpm if left_release.is_empty() || right_release.is_empty() => rpm(left, right),
            Scheme::Rpm => rpm(left, right).then_with(|| rpm(left_release, right_release)),
        })
    }
}

pub fn without_epoch(version: &str) -> &str {
    split_epoch(version).1
}

fn split_epoch(version: &str) -> (&str, &str) {
    version
        .split_once(':')
        .filter(|(epoch, _)| epoch.bytes().all(|byte| byte.is_ascii_digit()))
        .unwrap_or(("", version))
}

/// Takes the leading bytes that pass `test` off `text`.
fn take<'a>(text: &mut &'a [u8], test: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (run, rest) = text.split_at(text.iter().take_while(|byte| test(byte)).count());
    *text = rest;
    run
}

/// Digits of any length.
fn numbers(mut left: &[u8], mut right: &[u8]) -> Ordering {
    take(&mut left, |digit| *digit == b'0');
    take(&mut right, |digit| *digit == b'0');
    (left.len(), left).cmp(&(right.len(), right))
}

fn debian(left: &str, right: &str) -> Ordering {
    // A tilde sorts before the end of the text, and letters before other signs.
    let weights = |text: &mut &[u8]| -> Vec<i32> {
        let weight = |byte: &u8| match byte {
            b'~' => -1,
            letter if letter.is_ascii_alphabetic() => i32::from(*letter),
            sign => i32::from(*sign) + 256,
        };
        take(text, |byte| !byte.is_ascii_digit()).iter().map(weight).chain([0]).collect()
    };
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    let mut order = Ordering::Equal;
    while order.is_eq() && !(left.is_empty() && right.is_empty()) {
        order = weights(&mut left).cmp(&weights(&mut right));
        order = order.then(numbers(take(&mut left, u8::is_ascii_digit), take(&mut right, u8::is_ascii_digit)));
    }
    order
}

/// The parts of an RPM version, in the order in which they sort.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a [u8]),
    /// The count of digits without leading zeros, and those digits.
    Number(usize, &'a [u8]),
}

fn rpm(left: &str, right: &str) -> Ordering {
    segments(left.as_bytes()).cmp(&segments(right.as_bytes()))
}

fn segments(mut text: &[u8]) -> Vec<Segment<'_>> {
    let mut found = Vec::new();
    while let Some((first, rest)) = text.split_first() {
        if first.is_ascii_digit() {
            take(&mut text, |digit| *digit == b'0');
            let digits = take(&mut text, u8::is_ascii_digit);
            found.push(Segment::Number(digits.len(), digits));
        } else if first.is_ascii_alphabetic() {
            found.push(Segment::Letters(take(&mut text, u8::is_ascii_alphabetic)));
        } else {
            found.extend((*first == b'~').then_some(Segment::Tilde).or((*first == b'^').then_some(Segment::Caret)));
            text = rest;
        }
    }
    found.push(Segment::End);
    found
}

/// Such as `1.2-3`, `1.2*` or `>=1.2,<2`.
#[derive(Clone, Debug)]
pub struct Requirement {
    text: String,
    conditions: Vec<(&'static [Ordering], String)>,
    /// By default epochs are ignored when an exact version is asked for without one.
    pub ignore_epoch: Option<bool>,
}

const EXACTLY: &[Ordering] = &[Ordering::Equal];
const AT_LEAST: &[Ordering] = &[Ordering::Greater, Ordering::Equal];

impl Requirement {
    pub fn parse(text: &str) -> Result<Requirement> {
        let condition = |part: &str| {
            let version = part.trim().trim_start_matches(['<', '>', '=', '!']);
            let accepted: &[Ordering] = match part.trim().strip_suffix(version) {
                _ if version.is_empty() => bail!("'{text}' is not a version"),
                Some("" | "=" | "==") => EXACTLY,
                Some(">=") => AT_LEAST,
                Some(">") => &[Ordering::Greater],
                Some("<=") => &[Ordering::Less, Ordering::Equal],
                Some("<") => &[Ordering::Less],
                Some("!=") => &[Ordering::Less, Ordering::Greater],
                _ => bail!("'{text}' has an unknown operator: use <, <=, =, !=, >= or >"),
            };
            Ok((accepted, version.trim().to_owned()))
        };
        let conditions = text.split(',').map(condition).collect::<Result<_>>()?;
        Ok(Requirement { text: text.to_owned(), conditions, ignore_epoch: None })
    }

    /// Makes one exact version into a lowest one.
    pub fn or_newer(mut self) -> Requirement {
        if let [(accepted @ EXACTLY, _)] = self.conditions.as_mut_slice() {
            *accepted = AT_LEAST;
        }
        self
    }

    pub fn accepts(&self, scheme: Scheme, version: &str) -> bool {
        self.conditions.iter().all(|(accepted, bound)| {
            let ignore_epoch = self.ignore_epoch.unwrap_or(*accepted == EXACTLY && !bound.contains(':'));
            let (version, bound) =
                if ignore_epoch { (without_epoch(version), without_epoch(bound)) } else { (version, bound.as_str()) };
            match glob::is_pattern(bound) {
                true if glob::matches(bound, version) => accepted.contains(&Ordering::Equal),
                true => {
                    accepted.contains(&scheme.compare(version, bound.trim_end_matches(['*', '.'])).then(Ordering::Less))
                }
                false => accepted.contains(&scheme.compare(version, bound)),
            }
        })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Command, which};

    fn random_version(random: &mut fastrand::Rng, signs: &str) -> String {
        let alphabet: Vec<char> = format!("00112ab..{signs}").chars().collect();
        let mut part =
            || format!("1{}", String::from_iter((0..random.usize(..4)).filter_map(|_| random.choice(&alphabet))));
        let (upstream, release) = (part(), part());
        format!("{}{upstream}-{release}", ["", "", "", "0:", "1:"][random.usize(..5)])
    }

    #[test]
    fn known_orders() {
        let ascending = |scheme: Scheme, versions: &[&str]| {
            for pair in versions.windows(2) {
                assert_eq!(scheme.compare(pair[0], pair[1]), Ordering::Less, "{pair:?}");
                assert_eq!(scheme.compare(pair[1], pair[0]), Ordering::Greater, "{pair:?}");
            }
        };
        ascending(Scheme::Debian, &["1.0~~", "1.0~rc1", "1.0", "1.0-1", "1.0a", "1.0+b", "1.9", "1.10", "1:0.1"]);
        ascending(Scheme::Rpm, &["1.0~rc1", "1.0", "1.0^git1", "1.0a", "1.0.1-2", "1.0.1-10", "1.10", "1:0.1"]);
        assert!(Scheme::Rpm.compare("1.01", "1_1-7.el9").is_eq());
    }

    #[test]
    fn agrees_with_dpkg() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..if which("dpkg").is_some() { 150 } else { 0 } {
            let (left, right) = (random_version(&mut random, "~+"), random_version(&mut random, "~+"));
            let relation = ["lt", "eq", "gt"][(Scheme::Debian.compare(&left, &right) as i8 + 1) as usize];
            let asked = Command::new("dpkg").args(["--compare-versions", &left, relation, &right]);
            assert!(asked.query().unwrap().succeeded(), "{left} {relation} {right}");
        }
    }

    #[test]
    fn agrees_with_rpm() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..if which("rpm").is_some() { 40 } else { 0 } {
            let (left, right) = (random_version(&mut random, "~^_"), random_version(&mut random, "~^_"));
            let asked =
                Command::new("rpm").args(["--eval", &format!("%{{lua:print(rpm.vercmp('{left}', '{right}'))}}")]);
            let ours = Scheme::Rpm.compare(&left, &right) as i8;
            assert_eq!(asked.query().unwrap().text().trim(), ours.to_string(), "{left} {right}");
        }
    }

    #[test]
    fn requirements() {
        let accepts = |text, version| Requirement::parse(text).unwrap().accepts(Scheme::Debian, version);
        assert!(accepts("1.2-3", "2:1.2-3") && !accepts("1:1.2-3", "2:1.2-3"));
        assert!(accepts("1.2*", "1.2.9-1") && !accepts("1.2.*", "1.2") && !accepts("!=1.2*", "1.2.9"));
        assert!(accepts(">=1.2, <2", "1.10") && !accepts(">=1.2,<2", "2"));
        assert!(Requirement::parse("1.2").unwrap().or_newer().accepts(Scheme::Debian, "1.3"));
        assert!(Requirement::parse("=>1").is_err() && Requirement::parse(">=").is_err());
    }
}
