//! Putting text into SQL so that it stays text, and reading rows back.

use brine_data::{Map, Value};

pub(super) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// An escape string, which reads the same whatever `standard_conforming_strings` says.
pub(super) fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// A space, `keyword` and the quoted value, if there is a value.
pub(super) fn clause(keyword: &str, value: &Option<String>, quote: fn(&str) -> String) -> String {
    value.as_ref().map(|value| format!(" {keyword} {}", quote(value))).unwrap_or_default()
}

/// Every value is text, and empty for NULL.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Row(pub Map);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        self.0.get(column).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn flag(&self, column: &str) -> bool {
        self.text(column) == "t"
    }
}

/// Reads what `COPY ... WITH CSV HEADER` prints.
pub(super) fn rows(csv: &str) -> Vec<Row> {
    let mut records = records(csv).into_iter();
    let header = records.next().unwrap_or_default();
    records.map(|record| Row(header.iter().zip(record).collect())).collect()
}

fn records(csv: &str) -> Vec<Vec<String>> {
    let (mut records, mut record, mut field) = (Vec::new(), Vec::new(), String::new());
    let mut is_quoted = false;
    let mut letters = csv.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '"' if is_quoted && letters.next_if_eq(&'"').is_some() => field.push('"'),
            '"' => is_quoted = !is_quoted,
            ',' if !is_quoted => record.push(std::mem::take(&mut field)),
            '\n' if !is_quoted => {
                record.push(std::mem::take(&mut field));
                records.push(std::mem::take(&mut record));
            }
            _ => field.push(letter),
        }
    }
    records
}

/// The rows by their value in `column`, which is taken out of them.
pub(super) fn keyed(rows: Vec<Row>, column: &str) -> Map {
    rows.into_iter().filter_map(|Row(mut row)| Some((row.remove(column)?, row))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_back_quoted_fields() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut field =
                || (0..random.usize(..6)).filter_map(|_| random.choice(['a', ',', '"', '\n', 'é'])).collect();
            let record: [String; 3] = [field(), field(), field()];
            let line = record.each_ref().map(|field| identifier(field)).join(",") + "\n";
            assert_eq!(records(&line.repeat(2)), [record.clone(), record]);
        }
    }
}
