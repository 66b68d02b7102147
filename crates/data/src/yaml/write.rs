//! From values to the emitter's events, choosing what PyYAML would.

use std::collections::{HashMap, HashSet};

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::{Flow, KeyOrder, Style, scalar};
use crate::{Context, Map, Result, Value, base64, python};

/// Which lists and mappings of a value are one and the same object. It has the value's shape: one child for each
/// item or entry, in order. Missing children share nothing.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub id: Option<usize>,
    pub children: Vec<Identity>,
}

static UNSHARED: Identity = Identity { id: None, children: Vec::new() };

impl Identity {
    fn child(&self, index: usize) -> &Identity {
        self.children.get(index).unwrap_or(&UNSHARED)
    }
}

/// Writes a container that occurs more than once with an anchor the first time and as an alias after that.
pub fn write_sharing(value: &Value, identity: &Identity, style: Style) -> Result<String> {
    let (text, _) = emit(value, identity, style, None)?;
    if !text.chars().any(is_astral) {
        return Ok(text);
    }
    // libyaml escapes characters past U+FFFF, and this emitter does not. So it is given a stand-in that it does
    // escape, and to the same width, which keeps quoting and folding the same.
    let unused =
        (0..=0xffff).map(|number| format!("{number:04x}")).find(|tail| !text.contains(&format!("\\uFFFF{tail}")));
    let Some(tail) = unused else { return Ok(text) };
    let (text, replaced) = emit(value, identity, style, Some(format!("\u{ffff}{tail}")))?;
    let mut escapes = replaced.into_iter().map(|character| format!("\\U{:08X}", character as u32));
    Ok(text
        .split(&format!("\\uFFFF{tail}"))
        .map(|piece| piece.to_owned() + &escapes.next().unwrap_or_default())
        .collect())
}

fn is_astral(character: char) -> bool {
    character > '\u{ffff}'
}

fn emit(value: &Value, identity: &Identity, style: Style, stand_in: Option<String>) -> Result<(String, Vec<char>)> {
    let mut bytes = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output(&mut bytes);
    emitter.set_unicode(!style.ascii_only);
    let clamp = |number: usize| i32::try_from(number).unwrap_or(i32::MAX);
    emitter.set_indent(style.indent.map_or(2, clamp));
    emitter.set_width(style.width.map_or(80, clamp));
    let (anchors, written) = (HashMap::new(), HashSet::new());
    let mut writer = Writer { emitter, style, anchors, written, stand_in, replaced: Vec::new() };
    writer.name_anchors(value, identity, &mut HashSet::new());
    writer.document(value, identity).context(|| "cannot write YAML")?;
    let replaced = writer.replaced;
    Ok((String::from_utf8(bytes).context(|| "cannot write YAML")?, replaced))
}

type Emitted = libyaml_safer::Result<()>;

struct Writer<'w> {
    emitter: Emitter<'w>,
    style: Style,
    anchors: HashMap<usize, String>,
    written: HashSet<usize>,
    stand_in: Option<String>,
    replaced: Vec<char>,
}

impl Writer<'_> {
    /// Anchors are numbered in the order in which their containers are met a second time.
    fn name_anchors(&mut self, value: &Value, identity: &Identity, seen: &mut HashSet<usize>) {
        if let Some(id) = identity.id
            && !seen.insert(id)
        {
            let name = format!("id{:03}", self.anchors.len() + 1);
            self.anchors.entry(id).or_insert(name);
            return;
        }
        let children: Vec<(usize, &Value)> = match value {
            _ if identity.children.is_empty() => return,
            Value::List(items) => items.iter().enumerate().collect(),
            Value::Map(map) => self.entries(map).into_iter().map(|(index, (_, value))| (index, value)).collect(),
            _ => return,
        };
        for (index, child) in children {
            self.name_anchors(child, identity.child(index), seen);
        }
    }

    fn entries<'v>(&self, map: &'v Map) -> Vec<(usize, (&'v Value, &'v Value))> {
        let mut entries: Vec<_> = map.iter().enumerate().collect();
        if self.style.keys == KeyOrder::Sorted
            || (self.style.keys == KeyOrder::SortedUnlessOrdered && !map.is_ordered())
        {
            python::sort_by_key(&mut entries, |(_, (key, _))| key);
        }
        entries
    }

    fn document(&mut self, value: &Value, identity: &Identity) -> Emitted {
        self.emitter.emit(Event::stream_start(Encoding::Utf8))?;
        self.emitter.emit(Event::document_start(None, &[], !self.style.explicit_start))?;
        self.node(value, identity)?;
        self.emitter.emit(Event::document_end(!self.style.explicit_end))?;
        self.emitter.emit(Event::stream_end())
    }

    fn node(&mut self, value: &Value, identity: &Identity) -> Emitted {
        let anchor = identity.id.and_then(|id| self.anchors.get(&id)).cloned();
        if let (Some(id), Some(anchor)) = (identity.id, &anchor)
            && !self.written.insert(id)
        {
            return self.emitter.emit(Event::alias(anchor));
        }
        match value {
            Value::List(items) => self.list(items, identity, anchor.as_deref()),
            Value::Map(map) => self.map(map, identity, anchor.as_deref()),
            Value::Str(text) => self.text(text),
            Value::Bytes(bytes) => {
                let (tag, text) = (format!("{}binary", scalar::STANDARD_TAG), base64::encode_lines(bytes));
                self.emitter.emit(Event::scalar(None, Some(&tag), &text, false, false, ScalarStyle::Literal))
            }
            Value::Null => self.bare("null"),
            Value::Bool(flag) => self.bare(&flag.to_string()),
            Value::Int(number) => self.bare(&number.to_string()),
            Value::Float(number) => self.bare(&float(*number)),
        }
    }

    fn list(&mut self, items: &[Value], identity: &Identity, anchor: Option<&str>) -> Emitted {
        let style = if self.is_flow(items.iter()) { SequenceStyle::Flow } else { SequenceStyle::Block };
        self.emitter.emit(Event::sequence_start(anchor, None, true, style))?;
        for (index, item) in items.iter().enumerate() {
            self.node(item, identity.child(index))?;
        }
        self.emitter.emit(Event::sequence_end())
    }

    fn map(&mut self, map: &Map, identity: &Identity, anchor: Option<&str>) -> Emitted {
        let style = if self.is_flow(map.keys().chain(map.values())) { MappingStyle::Flow } else { MappingStyle::Block };
        self.emitter.emit(Event::mapping_start(anchor, None, true, style))?;
        for (index, (key, value)) in self.entries(map) {
            self.node(key, &UNSHARED)?;
            self.node(value, identity.child(index))?;
        }
        self.emitter.emit(Event::mapping_end())
    }

    fn is_flow<'v>(&self, mut members: impl Iterator<Item = &'v Value>) -> bool {
        match self.style.flow {
            Flow::Always => true,
            Flow::Never => false,
            Flow::Leaves => !members.any(|member| matches!(member, Value::List(_) | Value::Map(_) | Value::Bytes(_))),
        }
    }

    fn text(&mut self, text: &str) -> Emitted {
        let disguised = self.stand_in.as_ref().map(|stand_in| text.replace(is_astral, stand_in));
        if disguised.is_some() {
            self.replaced.extend(text.chars().filter(|next| is_astral(*next)));
        }
        let (is_plain, text) = (scalar::is_plain_text(text), disguised.as_deref().unwrap_or(text));
        self.emitter.emit(Event::scalar(None, None, text, is_plain, true, ScalarStyle::Plain))
    }

    fn bare(&mut self, text: &str) -> Emitted {
        self.emitter.emit(Event::scalar(None, None, text, true, false, ScalarStyle::Plain))
    }
}

/// YAML 1.1 takes a number for a float only if it has a point.
fn float(number: f64) -> String {
    let text = python::repr_float(number);
    match text.as_str() {
        "nan" | "inf" => format!(".{text}"),
        "-inf" => "-.inf".into(),
        _ if text.contains('.') => text,
        _ => text.replace('e', ".0e"),
    }
}
