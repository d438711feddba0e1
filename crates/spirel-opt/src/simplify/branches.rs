//! Branches that decide nothing: those on constants, and those between empty arms.

use std::cell::OnceCell;

use smallvec::SmallVec;
use spirel_ir::spirv::SelectionControl;
use spirel_ir::{
    Block, Builder, Context, Edge, Enclosure, Func, Function, Incoming, Module, Op, Operand, SideTable,
    TypeKind, Value, View,
};

/// Returns whether any edge changed, after which the blocks need pruning.
pub(super) fn simplify(cx: &Context, module: &mut Module, func: Func) -> bool {
    let function = &module[func];
    let branching: Vec<Block> = function.blocks().filter(|&block| is_conditional(function, block)).collect();
    if branching.is_empty() {
        return false;
    }
    let mut branches = Branches {
        incoming: Incoming::of(function),
        enclosures: OnceCell::new(),
        b: Builder::new(cx, module, func),
    };
    let mut changed = false;
    for &block in &branching {
        changed |= branches.switch_to_if(block) | branches.skip_empty_arms(block);
    }
    if changed {
        // What is known of the edges is out of date.
        return true;
    }
    for &block in &branching {
        changed |= branches.resolve_constant(block);
    }
    changed
}

struct Branches<'a> {
    b: Builder<'a>,
    incoming: Incoming,
    enclosures: OnceCell<SideTable<Block, Enclosure>>,
}

impl Branches<'_> {
    fn resolve_constant(&mut self, block: Block) -> bool {
        let Some(taken) = taken_edge(self.b.cx, self.b.function(), block) else { return false };
        if !self.stays_structured_without(block) {
            return false;
        }
        self.replace_with_jump(block, self.b.function()[block].edges[taken].clone());
        true
    }

    /// A switch with one case is an `if`, whose condition can be folded and shared.
    fn switch_to_if(&mut self, header: Block) -> bool {
        let function = self.b.function();
        let (View::Switch { selector, default, cases }, Some(selection)) =
            (terminator_of(function, header), function[header].selection_merge)
        else {
            return false;
        };
        let [(case, taken)] = cases.iter().take(2).collect::<SmallVec<[_; 2]>>()[..] else { return false };
        let falls_through =
            function[header].successors().any(|arm| arm != selection.merge && self.incoming[arm].len() > 1);
        if taken == default || falls_through || !self.stays_structured_without(header) {
            return false;
        }
        self.go_to_terminator(header);
        let case = self.b.cx.scalar(self.b.type_of(selector), case);
        let condition = self.b.compare(Op::IEqual, selector, case.into());
        // The edges keep their positions, which `incoming` holds.
        let edges = self.b.function()[header].edges.clone();
        self.b.terminate(
            Op::BranchConditional,
            &[condition.into(), Operand::Edge(taken as u32), Operand::Edge(default as u32)],
            edges,
        );
        true
    }

    /// Whether the block's branch could be a jump, with any construct that it opens gone.
    fn stays_structured_without(&self, block: Block) -> bool {
        let function = self.b.function();
        let enclosures = self.enclosures.get_or_init(|| Enclosure::of_blocks(function));
        let Some(selection) = function[block].selection_merge else {
            // A loop must keep its back edge.
            let continues_itself = function[block].loop_merge.is_some_and(|it| it.continue_target == block);
            return !enclosures[block].in_continue && !continues_itself;
        };
        // Any other way to the merge block is an early exit, which needs the construct.
        self.incoming[selection.merge].iter().all(|edge| {
            edge.from == block
                || enclosures[edge.from].header == Some(block) && !is_conditional(function, edge.from)
        })
    }

    /// Branches past the empty arms of an `if`, or makes it selects if both are empty.
    fn skip_empty_arms(&mut self, header: Block) -> bool {
        let function = self.b.function();
        let (Some(selection), View::Branch { condition, if_true, if_false }) =
            (function[header].selection_merge, terminator_of(function, header))
        else {
            return false;
        };
        let arms = [if_true, if_false]
            .map(|edge| self.edge_to_merge(&function[header].edges[edge], selection.merge));
        match arms {
            [Some(if_true), Some(if_false)] => {
                selection.control == SelectionControl::NONE
                    && self.flatten(header, condition, &if_true, &if_false)
            }
            [Some(direct), None] => self.reroute(header, if_true, direct),
            [None, Some(direct)] => self.reroute(header, if_false, direct),
            [None, None] => false,
        }
    }

    /// The edge by which an arm reaches the merge block, if it does nothing on the way.
    fn edge_to_merge(&self, edge: &Edge, merge: Block) -> Option<Edge> {
        let (function, arm) = (self.b.function(), edge.target);
        if arm == merge {
            return Some(edge.clone());
        }
        let is_empty = edge.args.is_empty() && function.next_inst(arm, None).is_none();
        let is_plain = self.incoming[arm].len() == 1 && function[arm].merge_targets().next().is_none();
        match &function[arm].edges[..] {
            [onward] if is_empty && is_plain && onward.target == merge => Some(onward.clone()),
            _ => None,
        }
    }

    fn reroute(&mut self, header: Block, position: usize, direct: Edge) -> bool {
        let edge = &mut self.b.function_mut()[header].edges[position];
        std::mem::replace(edge, direct).target != edge.target
    }

    fn flatten(&mut self, header: Block, condition: Value, if_true: &Edge, if_false: &Edge) -> bool {
        let pairs = || if_true.args.iter().copied().zip(if_false.args.iter().copied());
        let is_scalar = |value| {
            let kind = self.b.cx.kind(self.b.type_of(value));
            matches!(kind, TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Float { .. })
        };
        if !pairs().all(|(a, b)| a == b || is_scalar(a)) {
            return false;
        }
        self.go_to_terminator(header);
        let args: SmallVec<[Value; 4]> = pairs().map(|(a, b)| self.b.select(condition, a, b)).collect();
        self.replace_with_jump(header, Edge::new(if_true.target, args));
        true
    }

    fn go_to_terminator(&mut self, block: Block) {
        self.b.go_to_end(block);
        self.b.loc = self.b.function()[block].terminator.and_then(|inst| self.b.function()[inst].loc);
    }

    fn replace_with_jump(&mut self, block: Block, edge: Edge) {
        self.go_to_terminator(block);
        self.b.jump(edge);
        self.b.function_mut()[block].selection_merge = None;
    }
}

/// The position of the one edge that a conditional terminator can take.
fn taken_edge(cx: &Context, function: &Function, block: Block) -> Option<usize> {
    match terminator_of(function, block) {
        _ if function[block].edges.len() == 1 => Some(0),
        View::Branch { condition, if_true, if_false } => {
            Some(if cx.as_bool(condition)? { if_true } else { if_false })
        }
        View::Switch { selector, default, cases } => {
            let width = cx.int_width(cx.const_type(selector.constant()?))?;
            let selector = cx.as_uint(selector)?;
            let found = cases.iter().find(|&(case, _)| spirel_ir::fold::truncate(case, width) == selector);
            Some(found.map_or(default, |(_, edge)| edge))
        }
        _ => None,
    }
}

fn is_conditional(function: &Function, block: Block) -> bool {
    matches!(terminator_of(function, block), View::Branch { .. } | View::Switch { .. })
}

pub(super) fn terminator_of(function: &Function, block: Block) -> View<'_> {
    function[block].terminator.map_or(View::Other, |inst| function.view(inst))
}
