//! Which state waits for which.

use super::index::Index;
use super::{Chunk, CompileOptions, Problems};
use crate::high::Place;
use crate::keywords::Requisite;
use crate::{HashSet, IndexMap};

/// A state, or the probe that plans it ahead for those that name it in `prereq`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Node {
    pub chunk: usize,
    pub probe: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    pub on: Node,
    pub kind: Requisite,
    pub place: Place,
}

pub(crate) struct Graph {
    /// These two are by [`Node::slot`].
    needs: Vec<Vec<Need>>,
    followers: Vec<IndexMap<Node, Vec<Requisite>>>,
    probed: HashSet<usize>,
}

impl Node {
    pub fn state(chunk: usize) -> Node {
        Node { chunk, probe: false }
    }

    pub fn probe(chunk: usize) -> Node {
        Node { chunk, probe: true }
    }

    /// An index below twice the number of chunks.
    pub fn slot(self) -> usize {
        self.chunk * 2 + usize::from(self.probe)
    }
}

impl Graph {
    pub(super) fn link<'a>(
        chunks: &'a [Chunk],
        index: &mut Index<'a>,
        options: CompileOptions,
        problems: &mut Problems,
    ) -> Graph {
        let slots = chunks.len() * 2;
        let mut graph = Graph {
            needs: vec![Vec::new(); slots],
            followers: vec![IndexMap::default(); slots],
            probed: HashSet::default(),
        };
        let enabled = |kind: &Requisite| !options.disabled_requisites.iter().any(|name| name == kind.keyword());
        for (number, chunk) in chunks.iter().enumerate() {
            for kind in Requisite::ALL.into_iter().filter(enabled) {
                for (reference, place) in Index::references(chunk, kind.keyword(), problems) {
                    let targets = index.find(reference);
                    if targets.is_empty() && problems.complete {
                        problems.error(index.no_target(chunk, reference, problems), place);
                    }
                    targets.iter().for_each(|target| graph.add_requisite(number, kind, *target, place));
                }
            }
        }
        graph
    }

    pub fn needs(&self, node: Node) -> &[Need] {
        &self.needs[node.slot()]
    }

    /// Those that wait for `node`, in the order they were linked.
    pub fn followers(&self, node: Node) -> &IndexMap<Node, Vec<Requisite>> {
        &self.followers[node.slot()]
    }

    pub fn is_probed(&self, chunk: usize) -> bool {
        self.probed.contains(&chunk)
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        let both = (0..self.needs.len() / 2).flat_map(|chunk| [Node::state(chunk), Node::probe(chunk)]);
        both.filter(|node| !node.probe || self.is_probed(node.chunk))
    }

    /// `a` with `prereq: b` runs after the probe of `b`, and before `b`. A probe waits for all that its state does,
    /// except for those very states.
    fn add_requisite(&mut self, chunk: usize, kind: Requisite, target: usize, place: Place) {
        let on = Node { chunk: target, probe: kind == Requisite::Prereq };
        if on.probe && self.probed.insert(target) {
            for need in self.needs(Node::state(target)).to_vec() {
                self.add(on, need);
            }
        }
        let need = Need { on, kind, place };
        if self.is_probed(chunk) && !on.probe {
            self.add(Node::probe(chunk), need);
        }
        self.add(Node::state(chunk), need);
        if on.probe {
            self.add(Node::state(target), Need { on: Node::state(chunk), kind: Requisite::Require, place });
            if self.is_probed(chunk) {
                self.add(Node::probe(chunk), need);
            }
        }
    }

    fn add(&mut self, node: Node, need: Need) {
        let kinds = self.followers[need.on.slot()].entry(node).or_default();
        if !kinds.contains(&need.kind) {
            kinds.push(need.kind);
            self.needs[node.slot()].push(need);
        }
    }
}
