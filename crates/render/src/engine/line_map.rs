//! Which line of a template made each line of its output.

use brine_data::yaml::Outline;
use brine_data::{Error, Location};
use minijinja::{OutputSpan, OutputSpanKind};

use crate::lower::Unit;

pub struct LineMap(Vec<usize>);

impl LineMap {
    /// A line belongs to whatever printed its first visible character.
    pub(super) fn new(unit: &Unit, output: &str, spans: &[OutputSpan]) -> LineMap {
        let mut lines = vec![1];
        let mut is_blank = true;
        for span in spans {
            let text = output.get(span.output_range()).unwrap_or_default();
            if !is_blank && !text.contains('\n') {
                continue;
            }
            let mut line = unit.line_at(span.source_range().start);
            for (index, piece) in text.split('\n').enumerate() {
                if index > 0 {
                    line += usize::from(span.kind() == OutputSpanKind::Raw);
                    lines.push(line);
                    is_blank = true;
                }
                if is_blank && let Some(last) = lines.last_mut() {
                    *last = line;
                    is_blank = piece.trim_start().is_empty();
                }
            }
        }
        LineMap(lines)
    }

    fn source_line(&self, output_line: usize) -> usize {
        self.0.get(output_line.saturating_sub(1)).or(self.0.last()).copied().unwrap_or(1)
    }

    /// Moves an error from its line in `output` to the line of `source` which made that.
    pub fn relocate(&self, error: Error, source: &str, output: &str) -> Error {
        let Some(Location { file, line: Some(line), excerpt }) = error.location() else { return error };
        let source_line = self.source_line(*line);
        let mut location = Location::quoting(file, source_line, source);
        if let (Some(own), Some(excerpt)) = (&mut location.excerpt, excerpt)
            && output.lines().nth(line.saturating_sub(1)) != source.lines().nth(source_line.saturating_sub(1))
        {
            own.extend(["\n  which Jinja rendered as\n", excerpt]);
        }
        let moved = Error::new(self.renumber(error.message())).of_kind(error.kind()).at(location);
        error.hint().map(|hint| self.renumber(hint)).into_iter().fold(moved, Error::with_hint)
    }

    /// Translates the lines that a message itself speaks of.
    fn renumber(&self, message: &str) -> String {
        const LEAD: &str = "on line ";
        let parts = message.split(LEAD).enumerate().map(|(index, part)| {
            let (digits, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
            match digits.parse() {
                Ok(line) if index > 0 => format!("{}{rest}", self.source_line(line)),
                _ => part.to_owned(),
            }
        });
        parts.collect::<Vec<_>>().join(LEAD)
    }

    pub fn translate(&self, outline: &mut Outline) {
        if outline.line > 0 {
            outline.line = self.source_line(outline.line);
        }
        for child in &mut outline.children {
            self.translate(child);
        }
    }
}
