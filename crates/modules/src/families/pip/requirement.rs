//! What can be told from a requirement such as `Django[argon2] >= 4, < 5` without asking pip.

use pep440_rs::{Version, VersionSpecifiers};

pub(super) struct Requirement {
    pub name: String,
    versions: VersionSpecifiers,
    /// It has a condition on the platform, so it may be met without the package.
    pub is_conditional: bool,
}

impl Requirement {
    /// `None` for a file, for a URL that does not name its package, and for what pip would refuse.
    pub fn parse(text: &str) -> Option<Requirement> {
        let is_in_name = |sign: char| sign.is_ascii_alphanumeric() || "-_.".contains(sign);
        let (text, condition) = text.split_once(';').unwrap_or((text, ""));
        let egg = text.split_once("egg=").and_then(|(_, egg)| egg.split('&').next());
        let text = egg.unwrap_or(text).trim();
        let (name, rest) = text.split_at(text.find(|sign| !is_in_name(sign)).unwrap_or(text.len()));
        let is_file = [".whl", ".zip", ".tar.gz", ".tgz"].iter().any(|ending| name.ends_with(ending));
        if is_file || !name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
            return None;
        }
        let rest =
            rest.trim_start().strip_prefix('[').map_or(Some(rest), |extras| Some(extras.split_once(']')?.1))?.trim();
        let versions = if rest.starts_with('@') { "" } else { rest.trim_matches(['(', ')']) };
        Some(Requirement {
            name: name.to_owned(),
            versions: versions.parse().ok()?,
            is_conditional: !condition.is_empty(),
        })
    }

    pub fn accepts(&self, version: &str) -> bool {
        self.versions.is_empty() || version.parse().is_ok_and(|version| self.versions.contains(&version))
    }

    /// Whether any of `offered` will do and is newer than `installed`.
    pub fn has_upgrade<'a>(&self, installed: &str, offered: impl Iterator<Item = &'a str>) -> bool {
        let installed = installed.parse::<Version>().ok();
        offered.filter(|version| self.accepts(version)).any(|version| version.parse().ok() > installed)
    }
}

pub(super) fn normalized(name: &str) -> String {
    Vec::from_iter(name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty())).join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_names_and_versions() {
        for (text, name, accepted) in [
            ("Django[a,b] >= 1.9, < 2", "Django", true),
            ("a_b==1.10.*", "a_b", true),
            ("a~=1.2.0", "a", false),
            ("a @ https://example.org/a.zip", "a", true),
            ("git+https://example.org/x.git@v1#egg=a&subdirectory=b", "a", true),
        ] {
            let requirement = Requirement::parse(text).unwrap();
            assert_eq!((requirement.name.as_str(), requirement.accepts("1.10")), (name, accepted), "{text}");
        }
        for opaque in ["git+https://example.org/x.git", "/srv/a", "./a", "a-1.0.tar.gz", "--pre", "a=1", ""] {
            assert!(Requirement::parse(opaque).is_none(), "{opaque}");
        }
    }
}
