//! IDs, names or SLS names, to be found by their text or by a pattern.

use std::cell::OnceCell;

use brine_data::glob;

use crate::HashMap;

pub(super) struct Labels<'a, T> {
    table: HashMap<&'a str, Vec<T>>,
    /// Sorted from the front and from the back, so that a pattern is tried only on labels that begin or end as it does.
    sorted: OnceCell<(Vec<&'a str>, Vec<&'a str>)>,
}

impl<'a, T> FromIterator<(&'a str, T)> for Labels<'a, T> {
    fn from_iter<I: IntoIterator<Item = (&'a str, T)>>(entries: I) -> Self {
        let mut table: HashMap<_, Vec<T>> = HashMap::default();
        entries.into_iter().for_each(|(label, item)| table.entry(label).or_default().push(item));
        Labels { table, sorted: OnceCell::new() }
    }
}

impl<'a, T: Copy> Labels<'a, T> {
    pub fn all(&self) -> impl Iterator<Item = &'a str> {
        self.table.keys().copied()
    }

    pub fn exactly(&self, label: &str) -> &[T] {
        self.table.get(label).map_or(&[], Vec::as_slice)
    }

    /// A label that only looks like a pattern, such as `test [ -f x ]`, is found as well.
    pub fn matching(&self, pattern: &str) -> Vec<T> {
        let mut found = self.exactly(pattern).to_vec();
        if glob::is_pattern(pattern) {
            let labels = self.candidates(pattern).iter().filter(|label| glob::matches(pattern, label));
            found.extend(labels.flat_map(|label| self.exactly(label)));
        }
        found
    }

    fn candidates(&self, pattern: &str) -> &[&'a str] {
        let (forwards, backwards) = self.sorted.get_or_init(|| {
            let (mut forwards, mut backwards): (Vec<_>, Vec<_>) = (self.all().collect(), self.all().collect());
            forwards.sort_unstable();
            backwards.sort_unstable_by(|a, b| a.bytes().rev().cmp(b.bytes().rev()));
            (forwards, backwards)
        });
        let mut literals = pattern.split(['*', '?', '[', ']']);
        let (start, end) = (literals.next().unwrap_or_default(), literals.next_back().unwrap_or_default());
        let by_start = &forwards[forwards.partition_point(|label| *label < start)..];
        let by_start = &by_start[..by_start.partition_point(|label| label.starts_with(start))];
        let by_end = &backwards[backwards.partition_point(|label| label.bytes().rev().lt(end.bytes().rev()))..];
        let by_end = &by_end[..by_end.partition_point(|label| label.ends_with(end))];
        if by_start.len() < by_end.len() { by_start } else { by_end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_trying_every_label_finds() {
        let mut random = fastrand::Rng::with_seed(11);
        let mut word = |alphabet: &[char]| -> String {
            (0..random.usize(..6)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
        };
        let texts: Vec<String> = (0..200).map(|_| word(&['a', 'b', 'é', '[', ']'])).collect();
        let labels: Labels<usize> = texts.iter().map(String::as_str).zip(0..).collect();
        for _ in 0..1000 {
            let pattern = word(&['a', 'b', 'é', '*', '*', '?', '[', ']', '!']);
            let mut found = labels.matching(&pattern);
            found.sort_unstable();
            found.dedup();
            let fits = |number: &usize| texts[*number] == pattern || glob::matches(&pattern, &texts[*number]);
            assert_eq!(found, (0..texts.len()).filter(fits).collect::<Vec<_>>(), "{pattern}");
        }
    }
}
