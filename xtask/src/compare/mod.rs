//! Decides whether two modules say the same thing. It shares no code with the product.
//!
//! Both become graphs, and their nodes are coloured round by round: a node's colour hashes its own words and
//! the last colours of the nodes that it refers to. If the modules differ, then in some round one has a colour
//! that the other lacks, and the first such round points at the instruction that changed.

mod decode;
mod graph;
mod reach;
mod simplify;
#[cfg(test)]
mod tests;

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, anyhow, ensure};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use decode::{Inst, Operand, decode};
use graph::{Fact, Node};
use simplify::simplify;

/// Only runs of this many alike instructions are left unrefined, which keeps the cost linear.
const MAX_ROUNDS: usize = 64;

/// What happened to the module's pointers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pointers {
    /// Nothing: every instruction must survive.
    Kept,
    /// Chains may be regrouped and unused types dropped, but each access reaches the same member of the same variable.
    Rebuilt,
}

/// How closely two modules were found to agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agreement {
    /// Instruction by instruction.
    Exact,
    /// They differ, as [`reach::may_be_rewritten`] allows, but reach the same members of the same resources.
    Accesses,
}

/// Fails with the first difference. The outermost context is its kind, the same for like faults.
pub(crate) fn compare(before: &[u32], after: &[u32], pointers: Pointers) -> Result<Agreement> {
    let ((old_version, before), (new_version, after)) = (decode(before)?, decode(after)?);
    ensure!(old_version == new_version, "the version changed");
    if pointers == Pointers::Kept {
        return compare_graphs(before, after, pointers).map(|()| Agreement::Exact);
    }
    let (before, after) = (simplify(before), simplify(after));
    match compare_graphs(before.clone(), after.clone(), pointers) {
        Err(_) if reach::may_be_rewritten(&before) || reach::was_structurized(&before, &after) => {
            reach::compare(&before, &after).map(|()| Agreement::Accesses)
        }
        verdict => verdict.map(|()| Agreement::Exact),
    }
}

fn compare_graphs(before: Vec<Inst>, after: Vec<Inst>, pointers: Pointers) -> Result<()> {
    let [mut before, mut after] = [before, after].map(|insts| Colouring::new(graph::build(insts, pointers)));
    let mut distinct = 0;
    for _ in 0..MAX_ROUNDS {
        before.refine();
        after.refine();
        let lost = before.unmatched_in(&after, |node| duty(node, pointers));
        let added =
            after.unmatched_in(&before, |node| Some(duty(node, pointers)?).filter(|&it| it == Duty::Counted));
        if let Some((verb, node)) =
            lost.map(|node| ("lost or changed", node)).or(added.map(|node| ("added", node)))
        {
            let name = node.inst.extended.map_or_else(|| format!("Op{:?}", node.inst.op), str::to_owned);
            return Err(anyhow!("{}", describe(node)).context(format!("{verb} {name}")));
        }
        let refined = before.colours.values().chain(after.colours.values()).collect::<FxHashSet<_>>().len();
        if refined == distinct {
            break;
        }
        distinct = refined;
    }
    Ok(())
}

/// What the other module owes a node. One that has no duty counts only through the nodes that use it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    /// An equal node, which its duplicates may share.
    Present,
    /// An equal node of its own, in both directions.
    Counted,
}

fn duty(node: &Node, pointers: Pointers) -> Option<Duty> {
    let op = node.inst.op;
    let kept = pointers == Pointers::Kept;
    match op {
        _ if node.in_function => Some(Duty::Counted),
        Op::Variable | Op::UntypedVariableKHR | Op::EntryPoint | Op::MemoryModel => Some(Duty::Counted),
        Op::Undef => None,
        Op::Name => kept.then_some(Duty::Present),
        Op::String | Op::ExtInstImport => kept.then_some(Duty::Present),
        _ if op.is_type() => kept.then_some(Duty::Counted),
        _ if op.is_constant() => (kept || !node.facts.is_empty()).then_some(Duty::Present),
        _ => Some(Duty::Present),
    }
}

fn describe(node: &Node) -> String {
    let spell = |operand: &Operand| match operand {
        Operand::Id(id) => format!(" %{id}"),
        Operand::Literal(word) => format!(" {word}"),
    };
    let result = node.inst.result.map(|id| format!("%{id} = ")).unwrap_or_default();
    format!(
        "{result}Op{:?}{}",
        node.inst.op,
        node.inst.operands.iter().take(12).map(spell).collect::<String>()
    )
}

struct Colouring {
    nodes: Vec<Node>,
    colours: FxHashMap<u32, u64>,
}

impl Colouring {
    fn new(nodes: Vec<Node>) -> Self {
        Self { nodes, colours: FxHashMap::default() }
    }

    fn refine(&mut self) {
        self.colours = self.nodes.iter().map(|node| (node.id, self.next_colour(node))).collect();
    }

    fn next_colour(&self, node: &Node) -> u64 {
        let ty = node.inst.ty.map(Operand::Id);
        let own = self.hash(node.inst.op, ty.iter().chain(&node.inst.operands));
        let fact = |(fact, operands): &(Fact, Vec<Operand>)| self.hash(fact, operands);
        node.facts.iter().map(fact).fold(own, u64::wrapping_add)
    }

    fn hash<'a>(&self, kind: impl Hash, operands: impl IntoIterator<Item = &'a Operand>) -> u64 {
        let mut hasher = DefaultHasher::new();
        kind.hash(&mut hasher);
        for operand in operands {
            hasher.write_u64(match operand {
                Operand::Id(id) => self.colours.get(id).copied().unwrap_or(u64::MAX),
                &Operand::Literal(word) => word.into(),
            });
        }
        hasher.finish()
    }

    /// The first node that `other` fails in its duty to.
    fn unmatched_in(&self, other: &Self, duty: impl Fn(&Node) -> Option<Duty>) -> Option<&Node> {
        let mut available = FxHashMap::<u64, usize>::default();
        other.colours.values().for_each(|&colour| *available.entry(colour).or_default() += 1);
        // A variable changes colour with any of its users, so they come first.
        self.nodes.iter().rev().find(|node| match (duty(node), available.get_mut(&self.colours[&node.id])) {
            (None, _) => false,
            (Some(_), None | Some(0)) => true,
            (Some(duty), Some(left)) => {
                *left -= usize::from(duty == Duty::Counted);
                false
            }
        })
    }
}
