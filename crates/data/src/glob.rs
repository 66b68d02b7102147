//! Shell-style patterns, as Python's `fnmatch` reads them: `*` also matches `/`.

/// Takes time proportional to the product of the two lengths at worst.
pub fn matches(mut pattern: &str, mut text: &str) -> bool {
    // Only the latest star ever needs to take more, since whatever an earlier one could take, it can too.
    let mut after_star: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            after_star = Some((pattern, text));
            continue;
        }
        let Some((next, text_rest)) = split_first(text) else { return pattern.is_empty() };
        if let Some(pattern_rest) = accept(pattern, next) {
            (pattern, text) = (pattern_rest, text_rest);
            continue;
        }
        let Some((star_pattern, star_text)) = after_star else { return false };
        let Some((_, shorter)) = split_first(star_text) else { return false };
        (pattern, text) = (star_pattern, shorter);
        after_star = Some((pattern, text));
    }
}

/// Whether `pattern` can match anything but itself.
pub fn is_pattern(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut chars = text.chars();
    Some((chars.next()?, chars.as_str()))
}

/// The rest of `pattern`, if its first element stands for `wanted`.
fn accept(pattern: &str, wanted: char) -> Option<&str> {
    let (first, rest) = split_first(pattern)?;
    if first == '['
        && let Some((negated, members, rest)) = split_set(rest)
    {
        return (set_contains(members, wanted) != negated).then_some(rest);
    }
    (first == '?' || first == wanted).then_some(rest)
}

/// Reads what follows a `[`. A set that is never closed is no set.
fn split_set(pattern: &str) -> Option<(bool, &str, &str)> {
    let (negated, body) = pattern.strip_prefix('!').map_or((false, pattern), |body| (true, body));
    let (end, _) = body.char_indices().skip(1).find(|(_, member)| *member == ']')?;
    Some((negated, &body[..end], &body[end + 1..]))
}

fn set_contains(mut members: &str, wanted: char) -> bool {
    while let Some((low, rest)) = split_first(members) {
        let (high, rest) = rest.strip_prefix('-').and_then(split_first).unwrap_or((low, rest));
        if (low..=high).contains(&wanted) {
            return true;
        }
        members = rest;
    }
    false
}
