//! A pass of one's own between `qptr` lower and lift: it keeps every array index in bounds.
//!
//! In the `qptr` form each dynamic index is one instruction that states its bound, however long
//! the access chain was and whatever it pointed into, so the pass needs no knowledge of types.
//!
//! `cargo run --example custom_pass -- in.spv out.spv`

use anyhow::{Result, bail};
use spirel::ir::{Bound, Builder, Inst, Op, Opcode, Operand, View};
use spirel::{Context, Diagnostics, Legalizer, Module, Stage, Target, spv};

fn main() -> Result<()> {
    let [_, input, output] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: custom_pass IN OUT")
    };
    let cx = Context::new();
    let mut module = spv::lower_bytes(&cx, &std::fs::read(input)?)?;
    legalize_with_clamping(&cx, &mut module, &Target::default())?;
    Ok(std::fs::write(output, spv::lift_to_bytes(&cx, &module)?)?)
}

fn legalize_with_clamping(cx: &Context, module: &mut Module, target: &Target) -> Result<(), Diagnostics> {
    let mut legalizer = Legalizer::new(cx, module, target);
    for &stage in Stage::ALL {
        legalizer.run(stage, module)?;
        if stage == Stage::QptrLower {
            for func in module.func_order.clone() {
                Builder::rewrite_function(cx, module, func, clamp_index);
            }
            stage.verify(cx, module)?;
        }
    }
    Ok(())
}

/// Has an index that is negative or too large pick the last element.
fn clamp_index(b: &mut Builder<'_>, inst: Inst) {
    let View::Index { base, index, stride, bound: bound @ Bound::Below(count) } = b.function().view(inst)
    else {
        return;
    };
    let index = b.sign_extend(b.cx.u32_type(), index);
    let is_inside = b.compare(Op::ULessThan, index, b.u32(count));
    let clamped = b.select(is_inside, index, b.u32(count - 1));
    let operands = [base.into(), clamped.into(), Operand::Literal(stride), bound.operand()];
    b.function_mut().rewrite(inst, Opcode::QIndex, &operands);
}

#[cfg(test)]
mod tests {
    use spirel::front::{Buffer, Member, Program};
    use spirel::ir::{Attrs, LayoutRules, Version};
    use spirel_testkit::Job;

    use super::*;

    #[test]
    fn a_store_past_an_array_spares_the_next_member() -> Result<()> {
        let (cx, target) = (&Context::new(), &Target::default());
        let mut program = Program::new(cx, Version(1, 3), target);
        let (word, items) = (cx.u32_type(), cx.array(cx.u32_type(), Some(cx.u32(2)), Attrs::NONE));
        let ty = program.record("Data", &[Member::new("items", items), Member::new("index", word)]);
        let data = program.buffer("data", Buffer::Storage { set: 0, binding: 0 }, ty, LayoutRules::Std430);
        let main = program.function("main", cx.void_type(), &[], |f, _| {
            let [items, index] = [0, 1].map(|member| f.field(data, member));
            let index = f.load(index);
            let item = f.element(items, index);
            f.store(item, cx.u32(7));
        });
        program.compute_entry("main", main, [1, 1, 1]);
        let mut module = program.finish()?;
        legalize_with_clamping(cx, &mut module, target)?;

        for (index, after) in [(0, [7, 0, 0]), (2, [0, 7, 2]), (u32::MAX, [0, 7, u32::MAX])] {
            let job = Job {
                buffers: vec![spirel_testkit::Buffer::storage(0, [0, 0, index]).expecting(after)],
                ..Job::default()
            };
            job.check(&spirel_interp::run(cx, &module, &job, &spirel_interp::Options::default())?)?;
        }
        Ok(())
    }
}
