//! The order of a run, which is Salt 3008's.
//!
//! Of the states whose requisites are all placed, the next is the one with the lowest `order`. A state borrows the
//! `order` of one that waits directly for it, if that is lower. Ties go by module, name and function.

use std::cell::OnceCell;
use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use brine_data::{Value, error};

use super::graph::Need;
use super::{Chunk, Graph, Node, Problems};
use crate::IndexMap;
use crate::keywords::Requisite;

/// How far past all numbered states `last` is. Negative numbers count back from there.
const LAST: f64 = 1_000_000.0;
/// The names of one state are this far apart.
const NAME_STEP: f64 = 10_000.0;

/// Also writes the number that each state was sorted by into its low data.
pub(super) fn sort(chunks: &mut [Chunk], graph: &Graph, problems: &mut Problems) -> Vec<Node> {
    let mut orders = Orders::new(chunks, graph);
    let mut waiting = Waiting {
        nodes: vec![0; chunks.len() * 2],
        links: graph.links.iter().map(|link| link.targets.len()).collect(),
    };
    let mut ready = BinaryHeap::new();
    for node in graph.nodes() {
        waiting.nodes[node.slot()] = graph.needs(node).len();
        if !waiting.holds(node) {
            ready.push(Reverse(orders.rank(node)));
        }
    }
    let mut sequence = Vec::with_capacity(chunks.len());
    while let Some(Reverse(Rank { node, .. })) = ready.pop() {
        sequence.push(node);
        for &link in graph.target_of(node) {
            waiting.links[link] -= 1;
            if waiting.links[link] > 0 {
                continue;
            }
            for &(follower, _) in &graph.links[link].followers {
                waiting.nodes[follower.slot()] -= 1;
                if !waiting.holds(follower) {
                    ready.push(Reverse(orders.rank(follower)));
                }
            }
        }
    }
    drop(ready);
    let settled = orders.settled;
    report_cycles(chunks, graph, &waiting, problems);
    for (chunk, order) in chunks.iter_mut().zip(settled) {
        let whole = |order: f64| if order.fract() == 0.0 { Value::Int(order as i128) } else { Value::Float(order) };
        chunk.low.insert("order", order.map(whole));
    }
    sequence
}

/// How many links each node still waits for, by [`Node::slot`], and how many targets each link does.
struct Waiting {
    nodes: Vec<usize>,
    links: Vec<usize>,
}

impl Waiting {
    fn holds(&self, node: Node) -> bool {
        self.nodes[node.slot()] > 0
    }
}

struct Rank<'a> {
    borrowed: Number,
    own: Number,
    chunk: &'a Chunk,
    node: Node,
    /// Made only when it is needed, which with automatic order is never.
    tie_break: OnceCell<(String, String, Node)>,
}

impl Rank<'_> {
    fn tie_break(&self) -> &(String, String, Node) {
        let Rank { chunk, node, .. } = *self;
        self.tie_break
            .get_or_init(|| ([&chunk.module, &chunk.name, chunk.short_function()].concat(), chunk.key(), node))
    }
}

impl Ord for Rank<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_order = (&self.borrowed, &self.own).cmp(&(&other.borrowed, &other.own));
        by_order.then_with(|| self.tie_break().cmp(other.tie_break()))
    }
}

impl PartialOrd for Rank<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rank<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rank<'_> {}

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
    graph: &'a Graph,
    /// For each link, once it is asked for: the lowest order among its first follower, its first two, and so on.
    lowest: Vec<Vec<f64>>,
    /// The order of a state that has none: past every numbered one.
    unnumbered: f64,
    /// Known from the moment a state is ready.
    settled: Vec<Option<f64>>,
}

impl<'a> Orders<'a> {
    fn new(chunks: &'a [Chunk], graph: &'a Graph) -> Orders<'a> {
        let numbers = chunks.iter().filter_map(|chunk| chunk.low.get("order")?.as_i64());
        let unnumbered = numbers.fold(1, |cap, order| if order >= cap { order.saturating_add(100) } else { cap });
        let lowest = vec![Vec::new(); graph.links.len()];
        Orders { chunks, graph, lowest, unnumbered: unnumbered as f64, settled: vec![None; chunks.len()] }
    }

    fn rank(&mut self, node: Node) -> Rank<'a> {
        let own = self.settle(node.chunk);
        let borrowed = self.borrowed(node).min(own);
        let chunk = &self.chunks[node.chunk];
        Rank { borrowed: Number(borrowed), own: Number(own), chunk, node, tie_break: OnceCell::new() }
    }

    /// As in Salt, a follower is passed over if one with a weightier kind of requisite was linked before it.
    fn borrowed(&mut self, node: Node) -> f64 {
        let graph = self.graph;
        let mut first_of_kind = [usize::MAX; Requisite::ALL.len()];
        for link in graph.target_of(node).iter().map(|link| &graph.links[*link]) {
            let first = &mut first_of_kind[link.kind as usize];
            *first = link.followers.first().map_or(*first, |(_, moment)| *moment.min(first));
        }
        let mut borrowed = f64::INFINITY;
        for &number in graph.target_of(node) {
            let link = &graph.links[number];
            let outweighed = first_of_kind[link.kind as usize + 1..].iter().min().unwrap_or(&usize::MAX);
            if let Some(last) = link.followers.partition_point(|(_, moment)| moment < outweighed).checked_sub(1) {
                borrowed = borrowed.min(self.lowest_up_to(number, last));
            }
        }
        borrowed
    }

    fn lowest_up_to(&mut self, link: usize, last: usize) -> f64 {
        if self.lowest[link].is_empty() {
            let mut lowest = f64::INFINITY;
            for (follower, _) in &self.graph.links[link].followers {
                let theirs = self.settled[follower.chunk].or_else(|| self.written(follower.chunk));
                lowest = lowest.min(theirs.unwrap_or(f64::INFINITY));
                self.lowest[link].push(lowest);
            }
        }
        self.lowest[link][last]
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
fn report_cycles(chunks: &[Chunk], graph: &Graph, waiting: &Waiting, problems: &mut Problems) {
    let blockers: Vec<_> =
        graph.links.iter().map(|link| link.targets.iter().find(|node| waiting.holds(**node))).collect();
    let mut visited = vec![false; waiting.nodes.len()];
    for start in graph.nodes().filter(|node| waiting.holds(*node)) {
        let mut path: IndexMap<Node, (Need, Node)> = IndexMap::default();
        let mut node = start;
        while !std::mem::replace(&mut visited[node.slot()], true) {
            let Some(step) = graph.needs(node).iter().find_map(|need| Some((*need, *blockers[need.link]?))) else {
                break;
            };
            path.insert(node, step);
            node = step.1;
        }
        let Some(entry) = path.get_index_of(&node) else { continue };
        let label = |node: Node| format!("{}: {}", chunks[node.chunk].module, chunks[node.chunk].id);
        let mut text = format!("the requisites form a cycle:\n    {}", label(node));
        for (need, target) in path[entry..].values() {
            let place = problems.files.mention(need.place);
            let place = if place.file.is_empty() { String::new() } else { format!(" at {place}") };
            text += &format!("\n    -> {} ({}{place})", label(*target), graph.links[need.link].kind.keyword());
        }
        let hint = "remove one of these requisites; 'listen' reacts to a change without ordering anything";
        problems.error(error!("{text}").with_hint(hint), path[entry].0.place);
    }
}
