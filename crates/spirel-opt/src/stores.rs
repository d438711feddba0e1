//! Merging neighbouring sub-word stores to a buffer, each of which would otherwise cost two atomics.

use smallvec::SmallVec;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{Builder, Context, Func, Inst, MemoryOperands, Module, Op, Value, View};

use crate::dead::remove_dead_insts;
use crate::effects::{is_plain_access, is_pure};
use crate::roots::Roots;

/// A store of one or two bytes.
#[derive(Clone, Copy)]
struct Small {
    inst: Inst,
    ptr: Value,
    value: Value,
    base: Value,
    offset: i64,
    size: i64,
    starts_word: bool,
}

/// Makes one store of each run of small ones that fills an aligned word with no access in between.
pub(crate) fn merge_small_stores(cx: &Context, module: &mut Module, func: Func) {
    let function = &module[func];
    let is_small = |value| matches!(cx.int_width(module.type_of(cx, function, value)), Some(8 | 16));
    if !function.all_insts().any(|(inst, data)| data.op == Op::Store && function.args(inst).any(is_small)) {
        return;
    }
    let roots = Roots::of(function);
    let mut run = SmallVec::<[Small; 4]>::new();
    Builder::rewrite_function(cx, module, func, |b, inst| {
        let function = b.function();
        if is_pure(function[inst].op, function.operands(inst)) || function.is_debug_info(inst) {
            return;
        }
        let Some(store) = Small::of(b, &roots, inst) else { return run.clear() };
        let is_other_word = |it: &Small| {
            it.base != store.base || it.offset.abs_diff(store.offset) >= 4 || it.offset == store.offset
        };
        if run.iter().any(is_other_word) {
            run.clear();
        }
        run.insert(run.partition_point(|it| it.offset < store.offset), store);
        let is_dense = run.windows(2).all(|pair| pair[0].offset + pair[0].size == pair[1].offset);
        if is_dense && run[0].starts_word && run.iter().map(|it| it.size).sum::<i64>() == 4 {
            store_word(b, &run);
            run.clear();
        }
    });
    remove_dead_insts(&mut module[func]);
}

fn store_word(b: &mut Builder<'_>, run: &[Small]) {
    let mut word = b.u32(0);
    for store in run {
        let bits = b.zero_extend(b.cx.u32_type(), store.value);
        let bits = b.binary_by(Op::ShiftLeftLogical, bits, 8 * store.offset.abs_diff(run[0].offset));
        word = b.binary(Op::BitwiseOr, word, bits);
        b.remove(store.inst);
    }
    b.store(run[0].ptr, word, &[]);
}

impl Small {
    /// Other memory is left alone, since a word access could cost it its declared type.
    fn of(b: &Builder<'_>, roots: &Roots, inst: Inst) -> Option<Self> {
        let View::Store { ptr, value, memory } = b.function().view(inst) else { return None };
        let width =
            b.cx.int_width(b.type_of(value)).filter(|&width| width < 32 && is_plain_access(memory))?;
        b.module[roots.get(ptr).global()?]
            .variable(b.cx)
            .filter(|it| it.class == StorageClass::StorageBuffer)?;
        let (base, offset) = match b.function().definition(ptr) {
            View::Offset { base, bytes } => (base, bytes.into()),
            _ => (ptr, 0),
        };
        let starts_word = MemoryOperands::of(memory).alignment >= Some(4);
        Some(Self { inst, ptr, value, base, offset, size: (width / 8).into(), starts_word })
    }
}
