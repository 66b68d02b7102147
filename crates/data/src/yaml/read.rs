//! From the parser's events to values.

use std::borrow::Cow;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use libyaml_safer::{Encoding, EventData, Parser, ScalarStyle};

use super::scalar::{self, STANDARD_TAG};
use super::{Outline, explain};
use crate::{Error, Location, MAX_DEPTH, Map, Result, Value, error, text};

/// Enough for a state's ID, its function, an argument, a requisite and its target.
const OUTLINE_DEPTH: usize = 6;
/// How much anchors and aliases may copy in all, counted in values.
const MAX_COPIED: usize = 2_000_000;
/// The parser panics if input ends inside a block scalar or an escape. This line break, unlike `\n`, can be told
/// from the scalar's own and taken off again.
const END_GUARD: char = '\u{2028}';

pub fn parse_outlined(file: &str, text: &str) -> Result<(Value, Outline)> {
    read(file, text, |reader| {
        let document = reader.document()?.unwrap_or_default();
        match reader.next()? {
            EventData::StreamEnd => Ok((document.value, document.outline)),
            _ => Err(reader.here(explain::second_document())),
        }
    })
}

/// Every document of a stream.
pub fn parse_all(file: &str, text: &str) -> Result<Vec<Value>> {
    read(file, text, |reader| {
        std::iter::from_fn(|| reader.document().transpose()).map(|document| Ok(document?.value)).collect()
    })
}

fn read<T>(file: &str, text: &str, compose: impl FnOnce(&mut Reader<'_>) -> Result<T>) -> Result<T> {
    text::check_size(file, text.len())?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let is_guarded = !text.ends_with('\n');
    let input = if is_guarded { Cow::Owned(format!("{text}{END_GUARD}")) } else { Cow::Borrowed(text) };
    let mut parser = Parser::new();
    parser.set_input(input.as_bytes());
    parser.set_encoding(Encoding::Utf8);
    let guard_end = is_guarded.then_some(input.len() as u64);
    let mut reader =
        Reader { parser, file, text, guard_end, line: 1, anchors: HashMap::new(), copied: 0, ended: false };
    // The parser also panics at a tag just before a comma, as in `[!!str, a]`.
    catch_unwind(AssertUnwindSafe(|| compose(&mut reader)))
        .unwrap_or_else(|_| Err(reader.here(error!("invalid YAML: a tag or an escape is incomplete"))))
}

#[derive(Clone, Default)]
struct Node {
    value: Value,
    outline: Outline,
    /// Roughly the memory it takes, counted in values.
    weight: usize,
    height: usize,
}

impl Node {
    fn adopt(&mut self, child: &Node) {
        self.weight += child.weight;
        self.height = self.height.max(child.height + 1);
    }
}

struct Reader<'t> {
    parser: Parser<&'t [u8]>,
    file: &'t str,
    text: &'t str,
    guard_end: Option<u64>,
    /// Where the latest event starts.
    line: usize,
    /// An anchor has no node until its value is complete.
    anchors: HashMap<String, Option<Node>>,
    copied: usize,
    ended: bool,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<EventData> {
        if self.ended {
            return Ok(EventData::StreamEnd);
        }
        let mut event = self.parser.parse().map_err(|fault| explain::syntax(&fault, self.file, self.text))?;
        self.line = event.start_mark.line as usize + 1;
        self.ended = event.data == EventData::StreamEnd;
        if let EventData::Scalar { value, style: ScalarStyle::Literal | ScalarStyle::Folded, .. } = &mut event.data
            && self.guard_end.is_some_and(|end| event.end_mark.index >= end)
            && value.ends_with(END_GUARD)
        {
            value.pop();
        }
        Ok(event.data)
    }

    fn here(&self, error: Error) -> Error {
        self.on_line(self.line, error)
    }

    fn on_line(&self, line: usize, error: Error) -> Error {
        error.at(Location::quoting(self.file, line, self.text))
    }

    fn document(&mut self) -> Result<Option<Node>> {
        self.anchors.clear();
        loop {
            match self.next()? {
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {}
                EventData::StreamEnd => return Ok(None),
                first => {
                    let node = self.node(first, 0)?;
                    self.next()?;
                    return Ok(Some(node));
                }
            }
        }
    }

    fn node(&mut self, mut event: EventData, depth: usize) -> Result<Node> {
        let line = self.line;
        self.check_depth(depth)?;
        let anchor = self.open_anchor(&mut event)?;
        let mut node = match event {
            EventData::Alias { anchor } => self.alias(&anchor, depth)?,
            EventData::Scalar { tag, value, plain_implicit, .. } => self.scalar(tag, value, plain_implicit)?,
            EventData::SequenceStart { tag, .. } => self.list(depth).and_then(|list| self.retag(list, tag, line))?,
            EventData::MappingStart { tag, .. } => self.map(depth).and_then(|map| self.retag(map, tag, line))?,
            _ => return Err(self.here(error!("invalid YAML: a value is missing"))),
        };
        node.outline.line = line;
        if let Some(anchor) = anchor {
            self.count_copy(node.weight)?;
            self.anchors.insert(anchor, Some(node.clone()));
        }
        Ok(node)
    }

    fn check_depth(&self, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(self.here(error!("the YAML is nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(())
    }

    fn open_anchor(&mut self, event: &mut EventData) -> Result<Option<String>> {
        let (EventData::Scalar { anchor, .. }
        | EventData::SequenceStart { anchor, .. }
        | EventData::MappingStart { anchor, .. }) = event
        else {
            return Ok(None);
        };
        if let Some(name) = anchor
            && self.anchors.insert(name.clone(), None).is_some()
        {
            return Err(self.here(explain::repeated_anchor(name)));
        }
        Ok(anchor.take())
    }

    fn alias(&mut self, name: &str, depth: usize) -> Result<Node> {
        let node = match self.anchors.get(name) {
            Some(Some(node)) => node.clone(),
            Some(None) => return Err(self.here(error!("the alias '*{name}' is inside the value that it names"))),
            None => return Err(self.here(explain::unknown_alias(name))),
        };
        self.check_depth(depth + node.height)?;
        self.count_copy(node.weight)?;
        Ok(node)
    }

    fn count_copy(&mut self, weight: usize) -> Result<()> {
        self.copied += weight;
        if self.copied > MAX_COPIED {
            return Err(self.here(error!("the YAML's aliases expand to more than {MAX_COPIED} values")));
        }
        Ok(())
    }

    fn scalar(&self, tag: Option<String>, text: String, is_plain: bool) -> Result<Node> {
        let weight = 1 + text.len() / size_of::<Value>();
        let value = match tag {
            _ if is_plain && matches!(text.as_str(), "=" | "<<") => Err(explain::reserved(&text)),
            _ if is_plain => Ok(scalar::resolve(text)),
            Some(tag) if tag != "!" => scalar::resolve_tagged(&tag, text),
            _ => Ok(Value::Str(text)),
        };
        Ok(Node { value: value.map_err(|error| self.here(error))?, weight, ..Node::default() })
    }

    fn list(&mut self, depth: usize) -> Result<Node> {
        let mut list = Node { weight: 1, ..Node::default() };
        let mut items = Vec::new();
        loop {
            let item = match self.next()? {
                EventData::SequenceEnd => return Ok(Node { value: Value::List(items), ..list }),
                event => self.node(event, depth + 1)?,
            };
            list.adopt(&item);
            items.push(item.value);
            if depth < OUTLINE_DEPTH {
                list.outline.children.push(item.outline);
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Node> {
        let mut node = Node { weight: 1, ..Node::default() };
        let (mut own, mut merges) = (Entries::default(), Vec::new());
        loop {
            let event = self.next()?;
            let line = self.line;
            let key = match event {
                EventData::MappingEnd => break,
                EventData::Scalar { value, plain_implicit: true, .. } if value == "<<" => None,
                EventData::Scalar { value, plain_implicit: true, .. } if value == "=" => Some(Value::Str(value)),
                event => Some(self.key(event, depth + 1).inspect(|key| node.adopt(key))?.value),
            };
            let event = self.next()?;
            let child = self.node(event, depth + 1)?;
            node.adopt(&child);
            let outline = Outline { line, children: child.outline.children };
            match key {
                Some(key) => own.add(key, child.value, outline).map_err(|error| self.on_line(line, error))?,
                None => merges.push((line, child.value)),
            }
        }
        let entries = self.merge(merges, own)?;
        if depth < OUTLINE_DEPTH {
            node.outline.children = entries.outlines;
        }
        Ok(Node { value: Value::Map(entries.map), ..node })
    }

    fn key(&mut self, event: EventData, depth: usize) -> Result<Node> {
        let key = self.node(event, depth)?;
        match key.value {
            Value::List(_) | Value::Map(_) => {
                Err(self.on_line(key.outline.line, explain::collection_as_key(&key.value)))
            }
            _ => Ok(key),
        }
    }

    /// Puts what `<<` brings in before the mapping's own entries, which take precedence.
    fn merge(&self, merges: Vec<(usize, Value)>, own: Entries) -> Result<Entries> {
        if merges.is_empty() {
            return Ok(own);
        }
        let mut all = Entries::default();
        for (line, merged) in merges {
            let sources = if let Value::List(items) = merged { items } else { vec![merged] };
            for source in sources.into_iter().rev() {
                let Value::Map(source) = source else {
                    return Err(self.on_line(line, error!("'<<' merges mappings, but was given {}", source.kind())));
                };
                for (key, value) in source.into_iter().filter(|(key, _)| !own.map.contains_key(key)) {
                    let added = all.add(key, value, Outline { line, children: Vec::new() });
                    added.map_err(|error| self.on_line(line, error.with_hint(explain::MERGED_TWICE)))?;
                }
            }
        }
        all.map.extend(own.map);
        all.outlines.extend(own.outlines);
        Ok(all)
    }

    fn retag(&self, node: Node, tag: Option<String>, line: usize) -> Result<Node> {
        let Some(tag) = tag.filter(|tag| tag != "!") else { return Ok(node) };
        let value = match (tag.strip_prefix(STANDARD_TAG), node.value) {
            (Some("seq"), value @ Value::List(_)) | (Some("map" | "omap"), value @ Value::Map(_)) => value,
            (Some("set"), Value::Map(members)) => members.keys().collect(),
            (Some("omap" | "pairs"), Value::List(items)) => {
                let pairs: Option<Value> = items.iter().map(as_pair).collect();
                pairs.ok_or_else(|| self.on_line(line, error!("each item must be a mapping with one key")))?
            }
            _ => return Err(self.on_line(line, explain::unknown_tag(&tag))),
        };
        Ok(Node { value, ..node })
    }
}

fn as_pair(item: &Value) -> Option<Vec<&Value>> {
    item.as_map().filter(|map| map.len() == 1)?.iter().next().map(|(key, value)| vec![key, value])
}

#[derive(Default)]
struct Entries {
    map: Map,
    outlines: Vec<Outline>,
}

impl Entries {
    fn add(&mut self, key: Value, value: Value, outline: Outline) -> Result<()> {
        if let Some(first) = self.map.index_of(&key) {
            return Err(explain::repeated_key(&key, self.outlines[first].line, outline.line));
        }
        self.map.insert(key, value);
        self.outlines.push(outline);
        Ok(())
    }
}
