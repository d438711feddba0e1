//! Legalizing a module made with rspirv's builder.
//!
//! The shader chooses between a pointer into a buffer and one to a local, and stores through it.
//!
//! `cargo run --example from_rspirv` prints it before and after.

use anyhow::Result;
use rspirv::binary::Disassemble;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, MemoryModel,
    StorageClass,
};
use spirel::{Context, Target, spv};

fn main() -> Result<()> {
    let illegal = build()?;
    println!("{}\n\n{}", illegal.disassemble(), legalize(&illegal)?.disassemble());
    Ok(())
}

fn legalize(module: &dr::Module) -> Result<dr::Module> {
    let cx = Context::new();
    let mut module = spv::lower_rspirv(&cx, module)?;
    spirel::legalize(&cx, &mut module, &Target::default())?;
    Ok(spv::lift_to_rspirv(&cx, &module)?)
}

/// `let mut local = 1; *(if data.0 == 0 { &mut data.0 } else { &mut local }) = 42; data.1 = local;`
fn build() -> Result<dr::Module> {
    let mut b = dr::Builder::new();
    b.set_version(1, 3);
    b.capability(Capability::Shader);
    b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);

    let (void, bool, word) = (b.type_void(), b.type_bool(), b.type_int(32, 0));
    let [zero, one, answer] = [0, 1, 42].map(|number| b.constant_bit32(word, number));
    let block = b.type_struct([word, word]);
    b.decorate(block, Decoration::Block, []);
    for member in 0..2 {
        b.member_decorate(block, member, Decoration::Offset, [Operand::LiteralBit32(4 * member)]);
    }
    let block_pointer = b.type_pointer(None, StorageClass::StorageBuffer, block);
    let data = b.variable(block_pointer, None, StorageClass::StorageBuffer, None);
    b.decorate(data, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
    b.decorate(data, Decoration::Binding, [Operand::LiteralBit32(0)]);

    // `Generic` asks the legalizer to work out which memory a pointer is in.
    let [any_pointer, local_pointer] =
        [StorageClass::Generic, StorageClass::Function].map(|class| b.type_pointer(None, class, word));
    let signature = b.type_function(void, []);
    let main = b.begin_function(void, None, FunctionControl::NONE, signature)?;
    b.begin_block(None)?;
    let local = b.variable(local_pointer, None, StorageClass::Function, Some(one));
    let (first, second) =
        (b.access_chain(any_pointer, None, data, [zero])?, b.access_chain(any_pointer, None, data, [one])?);
    let other = b.bitcast(any_pointer, None, local)?;
    let flag = b.load(word, None, first, None, [])?;
    let is_zero = b.i_equal(bool, None, flag, zero)?;
    let chosen = b.select(any_pointer, None, is_zero, first, other)?;
    b.store(chosen, answer, None, [])?;
    let kept = b.load(word, None, local, None, [])?;
    b.store(second, kept, None, [])?;
    b.ret()?;
    b.end_function()?;

    b.entry_point(ExecutionModel::GLCompute, main, "main", []);
    b.execution_mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
    Ok(b.module())
}

#[cfg(test)]
mod tests {
    use rspirv::binary::Assemble;
    use spirel_testkit::{Buffer, Device, Job, validate};

    use super::*;

    #[test]
    #[ignore = "needs spirv-val and lavapipe"]
    fn only_the_legalized_module_is_valid_and_it_stores_to_the_chosen_place() -> Result<()> {
        let illegal = build()?;
        assert!(validate(&illegal.assemble(), "--target-env vulkan1.1").is_err());
        let words = legalize(&illegal)?.assemble();
        validate(&words, "--target-env vulkan1.1")?;
        for (before, after) in [([0, 0], [42, 1]), ([5, 0], [5, 42])] {
            let job = Job { buffers: vec![Buffer::storage(0, before).expecting(after)], ..Job::default() };
            job.check(&Device::shared()?.dispatch(&words, &job)?)?;
        }
        Ok(())
    }
}
