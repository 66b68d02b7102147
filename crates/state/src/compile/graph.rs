//! Which state waits for which.
//!
//! States that write the same requisite share one [`Link`], so a thousand states that each require a thousand others
//! by a pattern or by their SLS cost two thousand steps, and not a million.

use super::index::Index;
use super::reference::Reference;
use super::{Chunk, CompileOptions, Consequence, Problems};
use crate::high::Place;
use crate::keywords::Requisite;
use crate::{HashMap, HashSet};

/// A state, or the probe that plans it ahead for those that name it in `prereq`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Node {
    pub chunk: usize,
    pub probe: bool,
}

/// Each follower waits for every target.
pub(crate) struct Link {
    pub kind: Requisite,
    pub targets: Vec<Node>,
    /// Each with the moment at which it was linked, which the order of the run depends on.
    pub followers: Vec<(Node, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    pub link: usize,
    pub place: Place,
}

pub(crate) struct Graph {
    pub links: Vec<Link>,
    /// These two are by [`Node::slot`].
    needs: Vec<Vec<Need>>,
    target_of: Vec<Vec<usize>>,
    probed: HashSet<usize>,
    moment: usize,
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
        let (needs, target_of) = (vec![Vec::new(); slots], vec![Vec::new(); slots]);
        let mut graph = Graph { links: Vec::new(), needs, target_of, probed: HashSet::default(), moment: 0 };
        let mut shared: HashMap<(Reference, Requisite), usize> = HashMap::default();
        let enabled = |kind: &Requisite| !options.disabled_requisites.iter().any(|name| name == kind.keyword());
        for (number, chunk) in chunks.iter().enumerate() {
            for kind in Requisite::ALL.into_iter().filter(enabled) {
                for (reference, place) in Index::references(chunk, kind.keyword(), problems) {
                    let targets = index.find(reference);
                    if targets.is_empty() {
                        let error = |problems: &Problems| index.no_target(chunk, reference, problems);
                        problems.missing(Consequence::Error, reference, place, error);
                    } else if kind == Requisite::Prereq {
                        targets.iter().for_each(|target| graph.add_prereq(number, *target, place));
                    } else {
                        let new_link = || graph.add_link(kind, targets.iter().copied().map(Node::state).collect());
                        let link = *shared.entry((reference, kind)).or_insert_with(new_link);
                        graph.add_to_both(number, Need { link, place });
                    }
                }
            }
        }
        graph
    }

    /// Makes `chunk` require those of `targets` for which it has no requisite of its own, such as `onfail`.
    pub(super) fn add_unless_named(&mut self, chunk: usize, targets: &[usize], place: Place) {
        let named: HashSet<Node> = self.targets(Node::state(chunk)).map(|(_, target)| target).collect();
        let targets: Vec<Node> =
            targets.iter().copied().map(Node::state).filter(|node| !named.contains(node)).collect();
        if !targets.is_empty() {
            let link = self.add_link(Requisite::Require, targets);
            self.add_to_both(chunk, Need { link, place });
        }
    }

    pub fn needs(&self, node: Node) -> &[Need] {
        &self.needs[node.slot()]
    }

    /// All that `node` waits for. One that it names in several ways comes up several times.
    pub fn targets(&self, node: Node) -> impl DoubleEndedIterator<Item = (Requisite, Node)> {
        let links = self.needs(node).iter().map(|need| &self.links[need.link]);
        links.flat_map(|link| link.targets.iter().map(|target| (link.kind, *target)))
    }

    /// The links that wait for `node`.
    pub fn target_of(&self, node: Node) -> &[usize] {
        &self.target_of[node.slot()]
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
    fn add_prereq(&mut self, chunk: usize, target: usize, place: Place) {
        if self.probed.insert(target) {
            for need in self.needs(Node::state(target)).to_vec() {
                self.add(Node::probe(target), need);
            }
        }
        let link = self.add_link(Requisite::Prereq, vec![Node::probe(target)]);
        self.add_to_both(chunk, Need { link, place });
        let link = self.add_link(Requisite::Require, vec![Node::state(chunk)]);
        self.add(Node::state(target), Need { link, place });
    }

    fn add_link(&mut self, kind: Requisite, targets: Vec<Node>) -> usize {
        let number = self.links.len();
        targets.iter().for_each(|target| self.target_of[target.slot()].push(number));
        self.links.push(Link { kind, targets, followers: Vec::new() });
        number
    }

    fn add_to_both(&mut self, chunk: usize, need: Need) {
        if self.is_probed(chunk) {
            self.add(Node::probe(chunk), need);
        }
        self.add(Node::state(chunk), need);
    }

    fn add(&mut self, node: Node, need: Need) {
        self.moment += 1;
        self.links[need.link].followers.push((node, self.moment));
        self.needs[node.slot()].push(need);
    }
}
