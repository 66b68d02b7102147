//! Shell-style patterns, as Python's `fnmatch` reads them: `*` also matches `/`.

pub fn matches(_pattern: &str, _text: &str) -> bool {
    todo!()
}

/// Whether `pattern` can match anything but itself.
pub fn is_pattern(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}
