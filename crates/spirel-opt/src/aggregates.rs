//! Splitting block parameters that hold pointers, so that provenance sees each pointer alone.

use smallvec::SmallVec;
use spirel_ir::{Block, Builder, Context, Func, Module, SideTable, Traits, Type, Value};

/// The most parameters that one may become.
const MAX_PARTS: u32 = 32;

pub(crate) fn split_block_params(cx: &Context, module: &mut Module, func: Func) {
    let function = &module[func];
    let should_split = |ty: Type| holds_pointers(cx, ty) && count_parts(cx, ty, MAX_PARTS).is_some();
    let blocks: Vec<Block> = function.blocks().collect();
    let mut split = SideTable::filled(function.block_count(), SmallVec::<[usize; 1]>::new());
    for &block in &blocks {
        let types = function[block].params.iter().map(|&param| function[param].ty);
        split[block]
            .extend(types.enumerate().filter(|(_, ty)| ty.is_some_and(should_split)).map(|(it, _)| it));
    }
    let mut b = Builder::new(cx, module, func);
    for &block in &blocks {
        if b.function()[block].successors().any(|next| !split[next].is_empty()) {
            pass_parts(&mut b, block, &split);
        }
    }
    for &block in &blocks {
        b.go_to(block, None);
        for &position in &split[block] {
            let param = b.function()[block].params[position];
            let ty = b.type_of(param.into());
            let whole = receive(&mut b, ty);
            b.replace(param, whole);
        }
    }
    b.function_mut().sweep();
}

/// Whether a type is a composite with a pointer somewhere in it.
pub(crate) fn holds_pointers(cx: &Context, ty: Type) -> bool {
    ty != Type::QPTR && cx[ty].holds(Traits::QPTR)
}

/// The number of pointers and of pointer-free parts, unless that is over `limit`.
fn count_parts(cx: &Context, ty: Type, limit: u32) -> Option<u32> {
    if !holds_pointers(cx, ty) {
        return (limit > 0).then_some(1);
    }
    (0..cx.part_count(ty)?)
        .try_fold(0, |count, index| Some(count + count_parts(cx, cx.part(ty, index)?, limit - count)?))
}

fn pass_parts(b: &mut Builder<'_>, block: Block, split: &SideTable<Block, SmallVec<[usize; 1]>>) {
    b.go_to_end(block);
    let mut edges = std::mem::take(&mut b.function_mut()[block].edges);
    for edge in &mut edges {
        for &position in &split[edge.target] {
            take_apart(b, edge.args[position], &mut edge.args);
        }
    }
    b.function_mut()[block].edges = edges;
}

fn take_apart(b: &mut Builder<'_>, value: Value, parts: &mut SmallVec<[Value; 4]>) {
    let ty = b.type_of(value);
    if !holds_pointers(b.cx, ty) {
        return parts.push(value);
    }
    for index in 0..b.cx.part_count(ty).unwrap_or(0) {
        let part = b.extract(value, index);
        take_apart(b, part, parts);
    }
}

/// Adds a parameter for each part of a `ty`, and puts them together again.
fn receive(b: &mut Builder<'_>, ty: Type) -> Value {
    let (cx, block) = (b.cx, b.block());
    if !holds_pointers(cx, ty) {
        return b.function_mut().add_block_param(block, ty).into();
    }
    let types = (0..cx.part_count(ty).unwrap_or(0)).filter_map(|index| cx.part(ty, index));
    let parts: Vec<Value> = types.map(|part| receive(b, part)).collect();
    b.construct(ty, &parts)
}
