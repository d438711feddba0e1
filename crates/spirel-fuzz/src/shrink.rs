//! Cutting a case down by edits that keep whatever makes it interesting.

mod tidy;

use spirel_ir::{
    Block, Context, Features, Func, Function, Inst, Module, Op, Operand, Target, TypeKind, Value, ValueKind,
};

use crate::Case;

/// A smaller case that `is_interesting` still accepts. It must reject ill-formed and undefined
/// programs, as [`Case::judge`] does, since an edit knows nothing of what it may break.
pub fn shrink(cx: &Context, case: Case, mut is_interesting: impl FnMut(&Case) -> bool) -> Case {
    let mut best = case;
    let mut attempt = |best: &mut Case, change: &dyn Fn(&mut Case)| {
        let mut candidate = best.clone();
        change(&mut candidate);
        tidy::tidy(cx, &mut candidate);
        let is_better = is_interesting(&candidate);
        if is_better {
            *best = candidate;
        }
        is_better
    };
    loop {
        let before = size(&best.module);
        for simplify in SIMPLER_SETTINGS {
            attempt(&mut best, &simplify);
        }
        for list in [effects, branches, values] {
            let mut edits = list(cx, &best.module);
            let mut run = edits.len().div_ceil(2);
            while run > 0 {
                let mut succeeds = |some: &[Edit]| {
                    some.iter().any(|edit| edit.applies(&best.module))
                        && attempt(&mut best, &|case| {
                            some.iter().for_each(|edit| edit.apply(&mut case.module))
                        })
                };
                edits = edits.chunks(run).filter(|some| !succeeds(some)).flatten().copied().collect();
                run /= 2;
            }
        }
        if size(&best.module) >= before {
            return best;
        }
    }
}

const SIMPLER_SETTINGS: [fn(&mut Case); 10] = [
    |case| case.stages = spirel::Stage::ALL.into(),
    |case| case.target.vulkan = None,
    |case| case.target.features = Features::empty(),
    |case| case.target.single_view = false,
    |case| case.target.layout = Target::default().layout,
    |case| case.job.groups = [1; 3],
    |case| case.module.execution_modes.iter_mut().for_each(|mode| mode.args[0] = Operand::Literal(1)),
    |case| case.module.entry_points.truncate(1),
    |case| _ = case.module.entry_points.drain(..case.module.entry_points.len() - 1),
    |case| case.module.funcs.values_mut().iter_mut().for_each(forget_lines),
];

fn forget_lines(function: &mut Function) {
    let insts: Vec<_> = function.all_insts().map(|(inst, _)| inst).collect();
    insts.into_iter().for_each(|inst| function[inst].loc = None);
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Remove(Func, Inst),
    Replace(Func, Inst, Value),
    /// Makes a block always take its edge to another.
    Jump(Func, Block, Block),
}

impl Edit {
    /// Whether earlier edits have left what this one needs.
    fn applies(self, module: &Module) -> bool {
        let (Self::Remove(func, _) | Self::Replace(func, ..) | Self::Jump(func, ..)) = self;
        let function = &module[func];
        let exists = |value: Value| match value.kind() {
            ValueKind::Inst(inst) => function[inst].op.is_live(),
            ValueKind::Global(global) => module.live_globals().any(|live| live == global),
            _ => true,
        };
        module.func_order.contains(&func)
            && match self {
                Self::Remove(_, inst) => exists(inst.into()),
                Self::Replace(_, inst, value) => exists(inst.into()) && exists(value) && value != inst.into(),
                Self::Jump(_, block, target) => {
                    function[block].edges.len() > 1 && function[block].successors().any(|it| it == target)
                }
            }
    }

    fn apply(self, module: &mut Module) {
        match self {
            _ if !self.applies(module) => {}
            Self::Remove(func, inst) => module[func].remove(inst),
            Self::Replace(func, inst, value) => module[func].forward(inst, value),
            Self::Jump(func, block, target) => {
                let function = &mut module[func];
                let edges =
                    function[block].edges.iter().filter(|edge| edge.target == target).cloned().collect();
                function.set_terminator(block, Op::Branch, &[Operand::Edge(0)], edges);
                function[block].selection_merge = None;
            }
        }
    }
}

fn size(module: &Module) -> usize {
    module.functions().map(|(_, function)| function.all_insts().count()).sum()
}

/// Each instruction of a block with its function, last first so that users go before what they use.
fn instructions(module: &Module) -> impl Iterator<Item = (Func, &Function, Inst)> {
    let all = module.functions().flat_map(|(func, function)| {
        let of_block =
            move |block: Block| function[block].params.iter().copied().chain(function.insts(block));
        function.blocks().flat_map(of_block).map(move |inst| (func, function, inst))
    });
    all.collect::<Vec<_>>().into_iter().rev()
}

fn effects(cx: &Context, module: &Module) -> Vec<Edit> {
    let edit = |(func, function, inst): (Func, &Function, Inst)| match function[inst].ty {
        Some(ty) if cx.kind(ty) != TypeKind::Void => Edit::Replace(func, inst, cx.null(ty).into()),
        _ => Edit::Remove(func, inst),
    };
    instructions(module).filter(|&(_, function, inst)| tidy::has_effect(function, inst)).map(edit).collect()
}

fn branches(_: &Context, module: &Module) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (func, function) in module.functions() {
        for block in function.blocks() {
            edits.extend(function[block].successors().rev().map(|target| Edit::Jump(func, block, target)));
        }
    }
    edits
}

/// Replaces each value by a constant, or by something of its type that it is made from.
fn values(cx: &Context, module: &Module) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (func, function, inst) in instructions(module) {
        let Some(ty) = function[inst].ty else { continue };
        let constants = match cx.kind(ty) {
            TypeKind::Int { .. } => vec![cx.scalar(ty, 0), cx.scalar(ty, 1)],
            TypeKind::Bool => vec![cx.bool(false), cx.bool(true)],
            TypeKind::Void => Vec::new(),
            _ => vec![cx.null(ty)],
        };
        let incoming = function.blocks().flat_map(|block| &function[block].edges).filter_map(|edge| {
            Some(edge.args[function[edge.target].params.iter().position(|&param| param == inst)?])
        });
        let inputs: Vec<_> = function.args(inst).chain(incoming).collect();
        let earlier = inputs.iter().filter_map(|input| input.inst()).flat_map(|input| function.args(input));
        let alike =
            inputs.iter().copied().chain(earlier).filter(|&it| module.type_of(cx, function, it) == ty);
        edits.extend(
            constants.into_iter().map(Value::from).chain(alike).map(|it| Edit::Replace(func, inst, it)),
        );
    }
    edits
}
