//! The boxed comment at the top of a managed file.

use brine_data::{Arguments, Result, bail, text};

use crate::function;

// These two are in files that Salt has written: other words would rewrite those files and restart their services.
const TITLE: &str = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT";
const TEXT: &str = "The contents of this file are managed by Salt. Any changes to this file may be overwritten \
                    automatically and without warning.";

#[derive(Arguments)]
struct Frame {
    #[arg(default = 72)]
    width: u16,
    #[arg(default = "#")]
    commentchar: String,
    #[arg(default = "#")]
    borderchar: String,
    /// A line to put before the box, such as `/*`.
    blockstart: Option<String>,
    /// A line to put after the box.
    blockend: Option<String>,
}

/// A comment in a box that tells readers not to edit a managed file.
#[function(tracked)]
fn banner(
    #[arg(flatten)] frame: Frame,
    title: Option<String>,
    text: Option<String>,
    /// End with a line break.
    #[arg(default)]
    newline: bool,
) -> Result<String> {
    let (mark, width) = (frame.commentchar.as_str(), usize::from(frame.width));
    let (left, right) = (mark.trim_end(), mark.trim());
    let Some(inner) = width.checked_sub(left.chars().count() + right.chars().count() + 2).filter(|inner| *inner > 0)
    else {
        bail!("a width of {width} leaves no room for text");
    };
    let border = format!("{mark}{}{right}", format!("{:.1}", frame.borderchar).repeat(inner + 2));
    let spacer = format!("{mark}{}{mark}", " ".repeat(width.saturating_sub(2 * mark.chars().count())));
    let boxed = |line: String| format!("{left} {line:<inner$} {right}");
    // Python puts the odd blank of a centred line on the left only when the width is odd.
    let centred = |line: String| {
        let margin = inner.saturating_sub(line.chars().count());
        boxed(" ".repeat(margin / 2 + (margin & inner & 1)) + &line)
    };

    let mut lines: Vec<String> = frame.blockstart.into_iter().chain([border.clone(), spacer.clone()]).collect();
    lines.extend(text::wrap(title.as_deref().unwrap_or(TITLE), inner).into_iter().map(centred));
    lines.push(spacer);
    lines.extend(text::wrap(text.as_deref().unwrap_or(TEXT), inner).into_iter().map(boxed));
    lines.push(border);
    lines.extend(frame.blockend);
    Ok(lines.join("\n") + if newline { "\n" } else { "" })
}
