//! Keeping each `OpSampledImage` in the block of its user, as SPIR-V requires.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::{Builder, Context, Func, Module, Op, Operand, Value};

use crate::dispatch::copy_with;

/// Repeats each `OpSampledImage` where splitting a block has parted it from a user.
pub fn rejoin_sampled_images(cx: &Context, module: &mut Module, func: Func) {
    let function = &module[func];
    if function.block_count() < 2 || function.all_insts().all(|(_, data)| data.op != Op::SampledImage) {
        return;
    }
    let (mut homes, mut parted) = (FxHashMap::default(), Vec::new());
    Builder::rewrite_function(cx, module, func, |b, inst| {
        if b.function()[inst].op == Op::SampledImage {
            homes.insert(inst, b.block());
        }
        for (position, operand) in b.operands(inst).into_iter().enumerate() {
            let pair =
                operand.value().and_then(Value::inst).filter(|&it| b.function()[it].op == Op::SampledImage);
            let Some(pair) = pair.filter(|pair| homes.get(pair) != Some(&b.block())) else { continue };
            let copy = copy_with(b, pair, &b.operands(pair));
            b.function_mut().operands_mut(inst)[position] = Operand::from(copy);
            parted.push(pair);
        }
    });
    let used: FxHashSet<Value> = module[func].uses().collect();
    parted
        .into_iter()
        .filter(|&pair| !used.contains(&pair.into()))
        .for_each(|pair| module[func].remove(pair));
    module[func].sweep();
}
