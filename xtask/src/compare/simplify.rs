//! Rewrites that legalization is free to make or not, applied to both modules so that they cancel.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::{MemoryAccess, Op};

use super::decode::{Inst, Operand};

pub(super) fn simplify(mut insts: Vec<Inst>) -> Vec<Inst> {
    let live = live_functions(&insts);
    let mut keeping = true;
    insts.retain(|inst| {
        if let (Op::Function, Some(id)) = (inst.op, inst.result) {
            keeping = live.contains(&id);
        }
        keeping
    });
    let mut unused_ids = (1 << 31)..;
    insts.into_iter().flat_map(|inst| split_copy(inst, &mut unused_ids)).collect()
}

/// The functions that an entry point calls, however indirectly.
fn live_functions(insts: &[Inst]) -> HashSet<u32> {
    let (mut callees, mut pending, mut open) = (HashMap::<_, Vec<_>>::new(), Vec::new(), None);
    for inst in insts {
        match inst.op {
            Op::EntryPoint => pending.push(inst.operands[1].word()),
            Op::Function => open = inst.result,
            // Cooperative-matrix instructions name functions too.
            _ => callees.entry(open).or_default().extend(inst.ids()),
        }
    }
    let mut live = HashSet::new();
    while let Some(id) = pending.pop() {
        if live.insert(id) {
            pending.extend(callees.get(&Some(id)).into_iter().flatten());
        }
    }
    live
}

/// A copy is a load and a store. Logical pointers need no alignment, and a path implies its type.
fn split_copy(mut inst: Inst, unused_ids: &mut impl Iterator<Item = u32>) -> Vec<Inst> {
    match inst.op {
        Op::CopyMemory => {
            let (&[target, source], masks) =
                inst.operands.split_first_chunk().expect("a copy has two pointers");
            let (for_target, rest) = without_alignment(masks);
            let for_source = if rest.is_empty() { for_target.clone() } else { without_alignment(rest).0 };
            let value = unused_ids.next().expect("ids are plenty");
            let load = [vec![source], for_source].concat();
            let store = [vec![target, Operand::Id(value)], for_target].concat();
            let part = |op, result, operands| Inst { op, ty: None, result, operands, extended: None };
            vec![part(Op::Load, Some(value), load), part(Op::Store, None, store)]
        }
        Op::Load => {
            inst.ty = None;
            vec![inst]
        }
        _ => vec![inst],
    }
}

/// The first mask with its parameters, and the operands after them.
fn without_alignment(operands: &[Operand]) -> (Vec<Operand>, &[Operand]) {
    let Some((mask, rest)) = operands.split_first() else { return (Vec::new(), operands) };
    let mask = MemoryAccess::from_bits_retain(mask.word());
    let rest = &rest[usize::from(mask.contains(MemoryAccess::ALIGNED))..];
    let (scopes, rest) = rest.split_at(rest.iter().take_while(|it| matches!(it, Operand::Id(_))).count());
    let mask = Some((mask - MemoryAccess::ALIGNED).bits()).filter(|&bits| bits != 0).map(Operand::Literal);
    ([mask.as_slice(), scopes].concat(), rest)
}
