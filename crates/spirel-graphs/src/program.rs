//! A sketch as a compute shader.
//!
//! Each block computes a value from those that dominate it and hands it to `step`, which adds it
//! to a checksum and reads the block's next move from a tape. The tape holds random walks that end
//! in a return, so the program terminates whatever the graph is.

use std::collections::VecDeque;

use fastrand::Rng;
use spirel_ir::spirv::{self, Capability, Decoration, ExecutionModel, SelectionControl, StorageClass};
use spirel_ir::{
    Attr, Block, Builder, Cfg, Context, Dominators, Edge, EntryPoint, ExecutionMode, Func, Function, Global,
    Handle, LoopMerge, Module, Op, Operand, SelectionMerge, SideTable, Value, Variable, Version,
};

use crate::{Outline, Sketch};

const WALKS: usize = 4;

/// A program with one storage buffer, at binding 0.
#[derive(Clone, Debug)]
pub struct Program {
    /// The module.
    pub module: Module,
    /// The function whose control flow is the sketch's, block for block.
    pub func: Func,
    /// The buffer: the checksum, the position on the tape, and the tape.
    pub buffer: Vec<u32>,
}

impl Program {
    /// A program whose values and walks `rng` chooses.
    pub fn of(cx: &Context, sketch: &Sketch, rng: &mut Rng) -> Self {
        let mut module = Module::new(Version(1, 5));
        module.require_capability(Capability::Shader);
        let memory = add_buffer(cx, &mut module);
        let step = add_step(cx, &mut module, memory);
        let func = module.add_func(Function::define(cx, cx.u32_type(), &[cx.u32_type()]));
        fill(Builder::new(cx, &mut module, func), sketch, step, memory, rng);

        let main = module.add_func(Function::define(cx, cx.void_type(), &[]));
        let mut b = Builder::new(cx, &mut module, main);
        let mut buffer = vec![0, 2];
        let distances = distances_to_return(sketch);
        for _ in (0..WALKS).filter(|_| distances[0].is_some()) {
            walk(sketch, &distances, rng, &mut buffer);
            let result = b.call(func, &[b.u32(rng.u32(..))]);
            b.call(step, &[result]);
            buffer.push(0);
        }
        b.ret(None);
        let (model, name) = (ExecutionModel::GLCompute, cx.str("main"));
        module.entry_points.push(EntryPoint { model, func: main, name, interface: [memory][..].into() });
        let args = [1; 3].map(Operand::Literal).into();
        module.execution_modes.push(ExecutionMode {
            func: main,
            mode: spirv::ExecutionMode::LocalSize,
            args,
        });
        Self { module, func, buffer }
    }
}

fn add_buffer(cx: &Context, module: &mut Module) -> Global {
    let words = cx.array(cx.u32_type(), None, cx.attrs([Attr::number(Decoration::ArrayStride, 4)]));
    let layout = [Attr::flag(Decoration::Block), Attr::number(Decoration::Offset, 0).on_member(0)];
    let variable = Variable::new(cx, StorageClass::StorageBuffer, cx.struct_type([words], cx.attrs(layout)));
    module.add_global(
        variable
            .typed(cx.attrs([Decoration::DescriptorSet, Decoration::Binding].map(|it| Attr::number(it, 0)))),
    )
}

fn word(b: &mut Builder, memory: Global, index: Value) -> Value {
    let ty = b.cx.pointer(StorageClass::StorageBuffer, b.cx.u32_type());
    b.op(Op::AccessChain, ty, &[memory.into(), b.u32(0), index])
}

fn add_step(cx: &Context, module: &mut Module, memory: Global) -> Func {
    let step = module.add_func(Function::define(cx, cx.u32_type(), &[cx.u32_type()]));
    let b = &mut Builder::new(cx, module, step);
    let [checksum, position] = [0, 1].map(|index| word(b, memory, b.u32(index)));
    let [sum, now] = [checksum, position].map(|ptr| b.load(cx.u32_type(), ptr, &[]));
    let scaled = b.binary_by(Op::IMul, sum, 31);
    let [sum, next] =
        [(scaled, b.function().params[0].into()), (now, b.u32(1))].map(|(left, right)| b.add(left, right));
    b.store(checksum, sum, &[]);
    b.store(position, next, &[]);
    let entry = word(b, memory, now);
    let choice = b.load(cx.u32_type(), entry, &[]);
    b.ret(Some(choice));
    step
}

/// The values that a block may use: its own and, through `above`, those of its dominators.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<Value>,
    above: Option<Block>,
}

fn fill(mut b: Builder, sketch: &Sketch, step: Func, memory: Global, rng: &mut Rng) {
    let (cx, entry) = (b.cx, Block::new(0));
    for number in 1..sketch.blocks.len() {
        let block = b.function_mut().add_block(Some(Block::new(number - 1)));
        (0..rng.usize(..5) / 2).for_each(|_| _ = b.function_mut().add_block_param(block, cx.u32_type()));
    }
    let cfg = Cfg::from_successors(sketch.blocks.len(), entry, |block, list| {
        list.extend(sketch.blocks[block.index()].targets.iter().map(|&target| Block::new(target)));
    });
    let dominators = Dominators::of(&cfg);
    let unreachable = b.function().blocks().filter(|&block| !cfg.is_reachable(block));
    let order: Vec<Block> = cfg.reverse_postorder().iter().copied().chain(unreachable).collect();
    let mut scopes = SideTable::filled(order.len(), Scope::default());
    for &block in &order {
        b.go_to(block, None);
        let params = b.function().params.iter().filter(|_| !cfg.is_reachable(block) || block == entry);
        let values = params.chain(&b.function()[block].params).map(|&param| param.into()).collect();
        scopes[block] = Scope { values, above: dominators.parent(block) };
        if !cfg.is_reachable(block) {
            scopes[block].values.truncate(1);
        }
        let mut value = pick(&mut b, &scopes, rng);
        for &param in &scopes[block].values {
            value = b.op(Op::BitwiseXor, cx.u32_type(), &[value, param]);
        }
        value = b.op(Op::IAdd, cx.u32_type(), &[value, b.u32(1 + block.index() as u32 % 61)]);
        let choice = b.call(step, &[value]);
        scopes[block].values.push(value);
        if rng.u32(..8) == 0 {
            let index = b.binary_by(Op::BitwiseAnd, value, 1);
            scopes[block].values.push(word(&mut b, memory, index));
        }
        terminate(&mut b, &sketch.blocks[block.index()], choice, |b| pick(b, &scopes, rng));
    }
    b.function_mut().set_block_order(&order);
}

/// A number that is defined here or in a dominator, most often a near one.
fn pick(b: &mut Builder, scopes: &SideTable<Block, Scope>, rng: &mut Rng) -> Value {
    let mut scope = &scopes[b.block()];
    while let Some(above) = scope.above.filter(|_| scope.values.is_empty() || rng.u32(..3) != 0) {
        scope = &scopes[above];
    }
    let (value, ty) = (scope.values[rng.usize(..scope.values.len())], b.cx.u32_type());
    if b.type_of(value) == ty { value } else { b.load(ty, value, &[]) }
}

fn terminate(b: &mut Builder, outline: &Outline, choice: Value, mut pick: impl FnMut(&mut Builder) -> Value) {
    let mut edges = std::collections::BTreeMap::new();
    for &target in &outline.targets {
        let count = b.function()[Block::new(target)].params.len();
        edges.entry(target).or_insert_with(|| Edge::new(Block::new(target), (0..count).map(|_| pick(b))));
    }
    let edge = |target: &usize| edges[target].clone();
    match &outline.targets[..] {
        [] if outline.is_dead_end => b.terminate(Op::Unreachable, &[], Default::default()),
        [] => {
            let result = pick(b);
            b.ret(Some(result));
        }
        [only] if !outline.is_switch => b.jump(edge(only)),
        [first, second] if !outline.is_switch => {
            let condition = b.compare(Op::IEqual, choice, b.u32(0));
            let operands = [condition.into(), Operand::Edge(0), Operand::Edge((first != second).into())];
            b.terminate(
                Op::BranchConditional,
                &operands,
                outline.targets[..edges.len()].iter().map(edge).collect(),
            );
        }
        [default, cases @ ..] => b.branch_table(choice, edge(default), (1..).zip(cases.iter().map(edge))),
    }
    let (block, Some(merge)) = (b.block(), outline.merge.map(Block::new)) else { return };
    let function = b.function_mut();
    if let Some(continue_target) = outline.continue_target.map(Block::new) {
        let control = function.add_list(&[Operand::Literal(spirv::LoopControl::DONT_UNROLL.bits())]);
        function[block].loop_merge = Some(LoopMerge { merge, continue_target, control });
    } else {
        function[block].selection_merge =
            Some(SelectionMerge { merge, control: SelectionControl::DONT_FLATTEN });
    }
}

fn distances_to_return(sketch: &Sketch) -> Vec<Option<usize>> {
    let mut sources = vec![Vec::new(); sketch.blocks.len()];
    let mut queue = VecDeque::new();
    for (number, block) in sketch.blocks.iter().enumerate() {
        block.targets.iter().for_each(|&target| sources[target].push(number));
        queue.extend((block.targets.is_empty() && !block.is_dead_end).then_some((number, 0)));
    }
    let mut distances = vec![None; sketch.blocks.len()];
    while let Some((block, distance)) = queue.pop_front() {
        if distances[block].is_none() {
            distances[block] = Some(distance);
            queue.extend(sources[block].iter().map(|&source| (source, distance + 1)));
        }
    }
    distances
}

/// Records a walk that wanders for a while, keeping away from the returns, and then heads for one.
fn walk(sketch: &Sketch, distances: &[Option<usize>], rng: &mut Rng, tape: &mut Vec<u32>) {
    let (mut block, mut wandering) = (0, rng.usize(..3 * sketch.blocks.len()));
    while let targets @ [_, ..] = &sketch.blocks[block].targets[..] {
        let is_fit = |distance: usize| wandering > 0 || Some(distance) < distances[block];
        let mut fit: Vec<usize> =
            (0..targets.len()).filter(|&it| distances[targets[it]].is_some_and(is_fit)).collect();
        rng.shuffle(&mut fit);
        let choice = *fit.iter().find(|&&it| distances[targets[it]] != Some(0)).unwrap_or(&fit[0]);
        tape.push(choice as u32);
        (block, wandering) = (targets[choice], wandering.saturating_sub(1));
    }
    tape.push(0);
}
