//! Text being laid out. All that is written through it is made harmless to the terminal.

use crate::console::harmless;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Palette {
    Plain,
    Colored,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Color {
    Red,
    Green,
    Blue,
    Magenta,
    Cyan,
    LightRed,
    LightGreen,
    LightYellow,
    LightBlue,
    LightMagenta,
}

impl Color {
    fn sequence(self) -> &'static str {
        match self {
            Color::Red => "\x1b[0;31m",
            Color::Green => "\x1b[0;32m",
            Color::Blue => "\x1b[0;34m",
            Color::Magenta => "\x1b[0;35m",
            Color::Cyan => "\x1b[0;36m",
            Color::LightRed => "\x1b[0;1;31m",
            Color::LightGreen => "\x1b[0;1;32m",
            Color::LightYellow => "\x1b[0;1;33m",
            Color::LightBlue => "\x1b[0;1;34m",
            Color::LightMagenta => "\x1b[0;1;35m",
        }
    }
}

const RESET: &str = "\x1b[0;0m";

pub struct Page {
    palette: Palette,
    text: String,
}

impl Page {
    pub fn new(palette: Palette) -> Page {
        Page { palette, text: String::new() }
    }

    /// An empty page with the same palette.
    pub fn blank(&self) -> Page {
        Page::new(self.palette)
    }

    pub fn plain(&mut self, text: &str) {
        self.text.push_str(&harmless(text));
    }

    pub fn painted(&mut self, color: Color, text: &str) {
        self.painting(color, |page| page.plain(text));
    }

    pub fn painting(&mut self, color: Color, write: impl FnOnce(&mut Page)) {
        let (start, end) = if self.palette == Palette::Colored { (color.sequence(), RESET) } else { ("", "") };
        self.text.push_str(start);
        write(self);
        self.text.push_str(end);
    }

    pub fn indent(&mut self, width: usize) {
        self.text.extend(std::iter::repeat_n(' ', width));
    }

    pub fn end_line(&mut self) {
        self.text.push('\n');
    }

    pub fn line(&mut self, indent: usize, color: Color, text: &str) {
        self.indent(indent);
        self.painted(color, text);
        self.end_line();
    }

    /// Adds the lines of `other`, each after a line break and `indent` spaces.
    pub fn hang(&mut self, indent: usize, other: &Page) {
        for line in other.text.trim_end().lines() {
            self.end_line();
            self.indent(indent);
            self.text.push_str(line);
        }
    }

    pub fn into_text(self) -> String {
        self.text
    }
}

/// Lines as Python counts them: a lone carriage return or a form feed ends one too.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    const BREAKS: [char; 9] = ['\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    text.lines().flat_map(|line| line.split(BREAKS))
}
