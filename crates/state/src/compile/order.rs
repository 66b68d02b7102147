//! The order of a run, which is Salt 3008's.
//!
//! Of the states whose requisites are all placed, the next is the one with the lowest `order`. A state borrows the
//! `order` of one that waits directly for it, if that is lower. Ties go by module, name and function.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use brine_data::{Value, error};

use super::graph::Need;
use super::{Chunk, Graph, Node, Problems};
use crate::IndexMap;

/// How far past all numbered states `last` is. Negative numbers count back from there.
const LAST: f64 = 1_000_000.0;
/// The names of one state are this far apart.
const NAME_STEP: f64 = 10_000.0;

/// Also writes the number that each state was sorted by into its low data.
pub(super) fn sort(chunks: &mut [Chunk], graph: &Graph, problems: &mut Problems) -> Vec<Node> {
    let mut orders = Orders::new(chunks);
    let mut waiting = vec![0; chunks.len() * 2];
    let mut ready = BinaryHeap::new();
    for node in graph.nodes() {
        waiting[node.slot()] = graph.needs(node).len();
        if waiting[node.slot()] == 0 {
            ready.push(Reverse(orders.rank(node, graph)));
        }
    }
    let mut sequence = Vec::with_capacity(chunks.len());
    while let Some(Reverse(Rank { node, .. })) = ready.pop() {
        sequence.push(node);
        for (follower, kinds) in graph.followers(node) {
            waiting[follower.slot()] -= kinds.len();
            if waiting[follower.slot()] == 0 {
                ready.push(Reverse(orders.rank(*follower, graph)));
            }
        }
    }
    let settled = orders.settled;
    report_cycles(chunks, graph, &waiting, problems);
    for (chunk, order) in chunks.iter_mut().zip(settled) {
        let whole = |order: f64| if order.fract() == 0.0 { Value::Int(order as i128) } else { Value::Float(order) };
        chunk.low.insert("order", order.map(whole));
    }
    sequence
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    borrowed: Number,
    own: Number,
    label: String,
    key: String,
    node: Node,
}

#[derive(PartialEq)]
struct Number(f64);

impl Eq for Number {}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

struct Orders<'a> {
    chunks: &'a [Chunk],
    /// The order of a state that has none: past every numbered one.
    unnumbered: f64,
    /// Known from the moment a state is ready.
    settled: Vec<Option<f64>>,
}

impl<'a> Orders<'a> {
    fn new(chunks: &'a [Chunk]) -> Orders<'a> {
        let numbers = chunks.iter().filter_map(|chunk| chunk.low.get("order")?.as_i64());
        let unnumbered = numbers.fold(1, |cap, order| if order >= cap { order.saturating_add(100) } else { cap });
        Orders { chunks, unnumbered: unnumbered as f64, settled: vec![None; chunks.len()] }
    }

    fn rank(&mut self, node: Node, graph: &Graph) -> Rank {
        let own = self.settle(node.chunk);
        let (mut borrowed, mut weight) = (own, None);
        for (follower, kinds) in graph.followers(node) {
            for kind in kinds {
                if weight <= Some(kind) {
                    weight = Some(kind);
                    let theirs = self.settled[follower.chunk].or_else(|| self.written(follower.chunk));
                    borrowed = borrowed.min(theirs.unwrap_or(f64::INFINITY));
                }
            }
        }
        let chunk = &self.chunks[node.chunk];
        let label = [&chunk.module, &chunk.name, chunk.short_function()].concat();
        Rank { borrowed: Number(borrowed), own: Number(own), label, key: chunk.key(), node }
    }

    fn settle(&mut self, chunk: usize) -> f64 {
        let order = self.written(chunk).unwrap_or(self.unnumbered) + self.chunks[chunk].name_order as f64 / NAME_STEP;
        let order = if order < 0.0 { order + self.unnumbered + LAST } else { order };
        self.settled[chunk] = Some(order);
        order
    }

    fn written(&self, chunk: usize) -> Option<f64> {
        Some(match self.chunks[chunk].low.get("order")? {
            Value::Str(word) if word == "first" => 0.0,
            Value::Str(word) if word == "last" => self.unnumbered + LAST,
            Value::Bool(flag) => f64::from(u8::from(*flag)),
            other => other.as_f64().unwrap_or(self.unnumbered),
        })
    }
}

/// Every state left waiting waits for another such, so following them leads into a cycle.
fn report_cycles(chunks: &[Chunk], graph: &Graph, waiting: &[usize], problems: &mut Problems) {
    let mut visited = vec![false; waiting.len()];
    for start in graph.nodes().filter(|node| waiting[node.slot()] > 0) {
        let mut path: IndexMap<Node, Need> = IndexMap::default();
        let mut node = start;
        while !std::mem::replace(&mut visited[node.slot()], true) {
            let Some(need) = graph.needs(node).iter().find(|need| waiting[need.on.slot()] > 0) else { break };
            path.insert(node, *need);
            node = need.on;
        }
        let Some(entry) = path.get_index_of(&node) else { continue };
        let label = |node: Node| format!("{}: {}", chunks[node.chunk].module, chunks[node.chunk].id);
        let mut text = format!("the requisites form a cycle:\n    {}", label(node));
        for need in path[entry..].values() {
            let place = problems.files.mention(need.place);
            let place = if place.file.is_empty() { String::new() } else { format!(" at {place}") };
            text += &format!("\n    -> {} ({}{place})", label(need.on), need.kind.keyword());
        }
        let hint = "remove one of these requisites; 'listen' reacts to a change without ordering anything";
        problems.error(error!("{text}").with_hint(hint), path[entry].place);
    }
}
