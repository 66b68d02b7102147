//! What a Python file says about itself, read without running it.

#[derive(Debug, Default, PartialEq)]
pub(super) struct Scan {
    /// Module names that it spells out, in `__virtualname__`, `__virtual_aliases__` or what `__virtual__` returns.
    pub names: Vec<String>,
    pub has_virtual: bool,
    /// Public top-level functions, under their aliases.
    pub functions: Vec<String>,
}

impl Scan {
    pub fn of(source: &str) -> Scan {
        let mut scan = Scan::default();
        let mut in_virtual = false;
        for line in source.trim_start_matches('\u{feff}').lines() {
            if line.starts_with(|c: char| c.is_alphabetic() || c == '_') {
                in_virtual = line.starts_with("def __virtual__");
                scan.has_virtual |= in_virtual;
                scan.functions.extend(function_name(line).filter(|name| !name.starts_with('_')).map(str::to_owned));
            }
            let statement = line.trim_start();
            let returns = in_virtual && statement.contains("return");
            if returns || ["__virtualname__", "__virtual_aliases__"].iter().any(|name| statement.starts_with(name)) {
                scan.names.extend(quoted(statement).filter(|text| is_name(text)).map(str::to_owned));
            }
        }
        let aliases = source.split_once("__func_alias__").and_then(|(_, rest)| rest.split_once('}'));
        for pair in quoted(aliases.map_or("", |(table, _)| table)).collect::<Vec<_>>().chunks_exact(2) {
            scan.functions.iter_mut().filter(|name| *name == pair[0]).for_each(|name| *name = pair[1].to_owned());
        }
        scan
    }
}

/// `other = function` gives a function a second name, so an assignment of a bare name counts too.
fn function_name(line: &str) -> Option<&str> {
    let name = match line.strip_prefix("def ") {
        Some(rest) => rest.split_once('(')?.0,
        None => {
            line.split_once('=').filter(|(_, value)| is_name(value.trim()) && value.contains(char::is_lowercase))?.0
        }
    };
    Some(name.trim()).filter(|name| is_name(name))
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '\'']).skip(1).step_by(2)
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_names_and_functions() {
        let scan = Scan::of(
            "__virtualname__ = 'nice'\n__func_alias__ = {\n  'list_': \"list\",\n}\ndef __virtual__():\n    if x:\n        \
             return 'pkg'\n    return False, 'not here'\ndef list_(a):\n    def inner(): pass\n    return 'no'\n\
             def _hidden(): pass\nls = list_\nLIMIT = 3\n",
        );
        let strings = |words: [&str; 2]| words.map(str::to_owned).to_vec();
        assert_eq!(
            scan,
            Scan { names: strings(["nice", "pkg"]), has_virtual: true, functions: strings(["list", "ls"]) }
        );
    }

    #[test]
    fn any_text_can_be_scanned() {
        let pieces = ["def ", "__virtual__", "__func_alias__", "(", "}", "'", "\"", "\n", "=", "é", "return", " ", "a"];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let text: String = (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(
                Scan::of(&text).functions.iter().all(|name| !name.contains('\n') || text.contains("__func_alias__"))
            );
        }
    }
}
