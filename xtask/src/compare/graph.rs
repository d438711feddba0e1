//! A module as a graph of instructions, without what may change: ids, order and how facts are spelled.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;

use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::{Decoration, Op};

use super::Pointers;
use super::decode::{Inst, Operand, string};

/// An instruction, with what other instructions say about it.
pub(super) struct Node {
    pub(super) inst: Inst,
    /// The node's result id, or one made up for it.
    pub(super) id: u32,
    /// Facts in no particular order: decorations, a phi's edges, the neighbours, the source location.
    pub(super) facts: Vec<(Fact, Vec<Operand>)>,
    pub(super) in_function: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Fact {
    Decoration,
    MemberDecoration,
    Name,
    MemberName,
    /// An edge of a phi, or a variable of an entry point.
    Element,
    Previous,
    Next,
    Line,
    DebugLine,
    DebugScope,
    /// An instruction that uses this variable or label, which tells it from its twins.
    User,
}

pub(super) fn build(insts: Vec<Inst>, pointers: Pointers) -> Vec<Node> {
    let mut builder = Builder::default();
    let insts = builder.take_annotations(insts);
    if pointers == Pointers::Rebuilt {
        builder.find_chains(&insts);
    }
    insts.into_iter().for_each(|inst| builder.add(inst));
    builder.finish()
}

#[derive(Default)]
struct Builder {
    nodes: Vec<Node>,
    /// Facts that wait for their node, by its id.
    facts: HashMap<u32, Vec<(Fact, Vec<Operand>)>>,
    /// What stands for an access chain: its root, then its indices.
    chains: HashMap<u32, Vec<Operand>>,
    markers: BTreeMap<Fact, Vec<Operand>>,
    /// The last node of the function that is open.
    previous: Option<u32>,
}

/// Separates a chain from the operands after it.
const END_OF_CHAIN: Operand = Operand::Literal(u32::MAX);

impl Builder {
    /// Files names and decorations under their targets, through groups too, and returns the other instructions.
    fn take_annotations(&mut self, mut insts: Vec<Inst>) -> Vec<Inst> {
        // Equal constants may merge, and pool their names.
        let merges =
            |inst: &&Inst| inst.op == Op::Undef || (inst.op.is_constant() && !is_specialized(inst.op));
        let pooled: HashSet<_> = insts.iter().filter(merges).filter_map(|inst| inst.result).collect();
        insts.retain(|inst| {
            let (target, rest) =
                inst.operands.split_first().map_or((0, &[][..]), |(id, rest)| (id.word(), rest));
            let group = |facts: &HashMap<_, Vec<_>>| facts.get(&target).cloned().unwrap_or_default();
            match inst.op {
                Op::Decorate | Op::DecorateId | Op::DecorateString => {
                    self.state(target, Fact::Decoration, rest)
                }
                Op::MemberDecorate | Op::MemberDecorateString => {
                    self.state(target, Fact::MemberDecoration, rest)
                }
                Op::Name if !pooled.contains(&target) => self.state(target, Fact::Name, rest),
                Op::MemberName => self.state(target, Fact::MemberName, rest),
                Op::GroupDecorate => {
                    for (_, decoration) in group(&self.facts) {
                        rest.iter().for_each(|id| self.state(id.word(), Fact::Decoration, &decoration));
                    }
                }
                Op::GroupMemberDecorate => {
                    for (_, decoration) in group(&self.facts) {
                        for &[id, member] in rest.as_chunks().0 {
                            self.state(
                                id.word(),
                                Fact::MemberDecoration,
                                &[&[member], &decoration[..]].concat(),
                            );
                        }
                    }
                }
                Op::DecorationGroup | Op::TypeForwardPointer | Op::Nop => {}
                _ => return true,
            }
            false
        });
        insts
    }

    fn state(&mut self, id: u32, fact: Fact, operands: &[Operand]) {
        self.facts.entry(id).or_default().push((fact, operands.to_vec()));
    }

    /// Spells each chain as one path from its root, with constant indices as plain numbers.
    fn find_chains(&mut self, insts: &[Inst]) {
        let (mut numbers, mut pointer_types) = (HashMap::new(), Vec::new());
        let non_uniform = vec![Operand::Literal(Decoration::NonUniform as u32)];
        for inst in insts {
            let Some(id) = inst.result else { continue };
            let copies_pointer =
                inst.op == Op::CopyObject && inst.ty.is_some_and(|ty| pointer_types.contains(&ty));
            match inst.op {
                Op::TypePointer => pointer_types.push(id),
                Op::ConstantNull => numbers.extend([(id, Operand::Literal(0))]),
                Op::Constant => numbers.extend([(id, inst.operands[0])]),
                _ if copies_pointer || matches!(inst.op, Op::AccessChain | Op::InBoundsAccessChain) => {
                    let base = inst.operands[0];
                    let mut path = self
                        .chains
                        .get(&base.word())
                        .cloned()
                        .unwrap_or_else(|| vec![Operand::Literal(0), base]);
                    path.extend(
                        inst.operands[1..].iter().map(|index| numbers.get(&index.word()).unwrap_or(index)),
                    );
                    if self.facts.get(&id).is_some_and(|facts| facts.iter().any(|(_, it)| *it == non_uniform))
                    {
                        path[0] = non_uniform[0];
                    }
                    self.chains.insert(id, path);
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, mut inst: Inst) {
        match (inst.op, inst.extended) {
            (Op::Line, _) => return self.markers.extend([(Fact::Line, inst.operands)]),
            (_, Some("DebugLine")) => return self.markers.extend([(Fact::DebugLine, inst.operands)]),
            (_, Some("DebugScope")) => return self.markers.extend([(Fact::DebugScope, inst.operands)]),
            (Op::NoLine, _) => return drop(self.markers.remove(&Fact::Line)),
            (_, Some("DebugNoLine")) => return drop(self.markers.remove(&Fact::DebugLine)),
            (_, Some("DebugNoScope")) => return drop(self.markers.remove(&Fact::DebugScope)),
            (Op::SourceContinued, _) => {
                let source = self.nodes.last_mut().map(|node| &mut node.inst.operands);
                return source.into_iter().for_each(|text| text.extend(bytes(&inst.operands)));
            }
            (Op::Source, _) if inst.operands.len() > 3 => {
                let text = inst.operands.split_off(3);
                inst.operands.extend(bytes(&text));
            }
            (Op::FunctionEnd, _) => {
                self.markers.clear();
                return self.previous = None;
            }
            _ => {}
        }
        if !inst.result.is_some_and(|id| self.chains.contains_key(&id)) {
            self.add_node(inst);
        }
    }

    fn add_node(&mut self, mut inst: Inst) {
        let id = inst.result.unwrap_or(u32::MAX - self.nodes.len() as u32);
        let (start, width) = match inst.op {
            Op::Phi => (0, 2),
            Op::EntryPoint => {
                (inst.operands.iter().rposition(|it| matches!(it, Operand::Literal(_))).unwrap_or(0) + 1, 1)
            }
            _ => (inst.operands.len(), 1),
        };
        for element in inst.operands.split_off(start).chunks(width) {
            self.state(id, Fact::Element, &self.through_chains(element));
        }
        inst.operands = self.through_chains(&inst.operands);

        // An undefined value is the same wherever it is declared.
        let in_function = inst.op != Op::Undef && (inst.op == Op::Function || self.previous.is_some());
        if in_function {
            self.place(id, inst.op);
        }
        self.nodes.push(Node { inst, id, facts: Vec::new(), in_function });
    }

    /// Links an instruction to its neighbours and to the markers in effect on it.
    fn place(&mut self, id: u32, op: Op) {
        let first_block = self
            .nodes
            .iter()
            .rev()
            .find(|node| node.in_function)
            .is_some_and(|last| matches!(last.inst.op, Op::Function | Op::FunctionParameter));
        // Blocks may come in any order: only branches lead to the later ones.
        if let Some(previous) = self.previous.replace(id).filter(|_| op != Op::Label || first_block) {
            self.state(id, Fact::Previous, &[Operand::Id(previous)]);
            self.state(previous, Fact::Next, &[Operand::Id(id)]);
        }
        if !matches!(op, Op::Label | Op::Phi | Op::LoopMerge | Op::SelectionMerge) {
            self.facts.entry(id).or_default().extend(self.markers.clone());
        }
        if is_block_terminator(op) {
            self.markers.clear();
        }
    }

    fn through_chains(&self, operands: &[Operand]) -> Vec<Operand> {
        let spell = |&operand: &Operand| match (operand, self.chains.get(&operand.word())) {
            (Operand::Id(_), Some(path)) if path.len() == 2 => vec![path[1]],
            (Operand::Id(_), Some(path)) => [path, &[END_OF_CHAIN][..]].concat(),
            _ => vec![operand],
        };
        operands.iter().flat_map(spell).collect()
    }

    fn finish(mut self) -> Vec<Node> {
        let mut nodes = mem::take(&mut self.nodes);
        let has_twins = |node: &&Node| matches!(node.inst.op, Op::Variable | Op::Label);
        let twins: HashMap<_, _> =
            nodes.iter().filter(has_twins).map(|node| (Operand::Id(node.id), node.id)).collect();
        for node in nodes.iter().filter(|node| node.in_function) {
            for (position, used) in
                (0..).zip(&node.inst.operands).filter_map(|(at, it)| Some((at, twins.get(it)?)))
            {
                self.state(*used, Fact::User, &[Operand::Id(node.id), Operand::Literal(position)]);
            }
        }
        for node in &mut nodes {
            node.facts = self.facts.remove(&node.id).unwrap_or_default();
            node.facts.sort();
            node.facts.dedup();
        }
        nodes
    }
}

fn bytes(text: &[Operand]) -> impl Iterator<Item = Operand> {
    string(text).map(|byte| Operand::Literal(byte.into()))
}

fn is_specialized(op: Op) -> bool {
    matches!(op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
}
