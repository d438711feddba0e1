//! What each handle and pointer may stand for: an inclusion-based analysis over a graph of nodes.

use rustc_hash::FxHashSet;
use spirel_ir::{Table, handle};

use crate::descriptors::{Descriptors, Place};

handle! {
    /// A value, the result of a function, or the contents of some memory.
    pub(crate) struct Node;
}

/// One thing that a node may be or hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// The handle at a place.
    Handle(Place),
    /// A pointer to a place.
    Pointer(Place),
    /// A pointer to the memory whose contents are a node.
    Memory(Node),
    Undefined,
}

/// How the sources of one node bear on another.
#[derive(Clone, Copy)]
pub(crate) enum Link {
    /// It may be the same.
    Copy(Node),
    /// It is this pointer plus some bytes, if their number is constant.
    Step(Node, Option<i32>),
    /// It is read through this pointer. If it is an array of handles, this is their number.
    Load(Node, Option<u32>),
    /// It is written through this pointer.
    Store(Node),
}

/// The most constant offsets told apart after a step: a pointer in a loop would reach all of them.
const MAX_STEPPED: u32 = 16;

#[derive(Default)]
pub(crate) struct Graph {
    nodes: Table<Node, NodeData>,
    known: FxHashSet<(Node, Source)>,
    copies: FxHashSet<(Node, Node)>,
    pending: Vec<(Node, Source)>,
}

#[derive(Default)]
struct NodeData {
    sources: Vec<Source>,
    links: Vec<Link>,
}

impl Graph {
    pub(crate) fn add_node(&mut self) -> Node {
        self.nodes.push(NodeData::default())
    }

    pub(crate) fn add_source(&mut self, node: Node, source: Source) {
        if self.known.insert((node, source)) {
            self.nodes[node].sources.push(source);
            self.pending.push((node, source));
        }
    }

    pub(crate) fn link(&mut self, from: Node, link: Link) {
        self.nodes[from].links.push(link);
    }

    pub(crate) fn sources(&self, node: Node) -> &[Source] {
        &self.nodes[node].sources
    }

    /// Carries every source along every link.
    pub(crate) fn solve(&mut self, descriptors: &Descriptors) {
        while let Some((node, source)) = self.pending.pop() {
            for position in 0..self.nodes[node].links.len() {
                match (self.nodes[node].links[position], source) {
                    (Link::Step(to, bytes), Source::Pointer(place)) => {
                        self.add_source(to, Source::Pointer(step(descriptors, place, bytes)));
                    }
                    (Link::Copy(to) | Link::Step(to, _), _) => self.add_source(to, source),
                    (Link::Load(to, None), Source::Pointer(place)) => {
                        self.add_source(to, Source::Handle(place))
                    }
                    (Link::Load(to, Some(count)), Source::Pointer(place)) => {
                        let stride = descriptors.table[place.descriptor].stride;
                        for bytes in (0..count).map(|index| index.wrapping_mul(stride) as i32) {
                            self.add_source(to, Source::Handle(step(descriptors, place, Some(bytes))));
                        }
                    }
                    (Link::Load(to, _), Source::Memory(contents)) => self.connect(contents, to),
                    (Link::Store(from), Source::Memory(contents)) => self.connect(from, contents),
                    (Link::Load(to, _), Source::Undefined) => self.add_source(to, source),
                    (Link::Load(..) | Link::Store(_), _) => {}
                }
            }
        }
    }

    /// Adds a copy while solving, when some sources have already gone by.
    fn connect(&mut self, from: Node, to: Node) {
        if self.copies.insert((from, to)) {
            self.link(from, Link::Copy(to));
            for position in 0..self.nodes[from].sources.len() {
                self.add_source(to, self.nodes[from].sources[position]);
            }
        }
    }
}

fn step(descriptors: &Descriptors, place: Place, bytes: Option<i32>) -> Place {
    let stride = descriptors.table[place.descriptor].stride;
    let offset = place.offset.zip(bytes).map(|(offset, bytes)| offset.wrapping_add_signed(bytes));
    Place {
        offset: offset.filter(|offset| place.offset == Some(0) || offset / stride < MAX_STEPPED),
        ..place
    }
}
