//! Input that uses `SPV_KHR_untyped_pointers`, for a target without it.

use anyhow::{Result, ensure};
use spirel_testkit::{Job, disassemble};

use super::{dispatch, for_each_target, job, pattern, program};

const UNTYPED: &str = "
    OpCapability UntypedPointersKHR
    OpExtension \"SPV_KHR_untyped_pointers\"
    %in_buffer = OpTypeUntypedPointerKHR StorageBuffer
    %data = OpUntypedVariableKHR %in_buffer StorageBuffer %Words
    OpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 0
";

/// Without the device feature, no untyped pointer may remain.
fn run_typed(main: &str, job: &Job) -> Result<()> {
    let words = program(&[UNTYPED, main].concat())?;
    let target = spirel::Target { vulkan: Some(spirel::Vulkan::V1_2), ..Default::default() };
    let typed = super::legalize(&words, &target)?;
    ensure!(!disassemble(&typed)?.contains("Untyped"), "untyped pointers remain");
    dispatch(&typed, job)?;
    for_each_target(&words, |words| dispatch(words, job))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn each_chain_brings_its_own_type() -> Result<()> {
    let main = "
        %pairs = OpTypeRuntimeArray %u32x2
        OpDecorate %pairs ArrayStride 8
        %Pairs = OpTypeStruct %u32 %pairs
        OpDecorate %Pairs Block
        OpMemberDecorate %Pairs 0 Offset 0
        OpMemberDecorate %Pairs 1 Offset 8
        %main = Fn %void
            %i = Invocation
            %pair = OpUntypedAccessChainKHR %in_buffer %Pairs %data %1 %i
            %second = OpUntypedInBoundsAccessChainKHR %in_buffer %u32x2 %pair %1
            %value = OpLoad %u32 %second
            %length = OpUntypedArrayLengthKHR %u32 %Pairs %data 1
            %whole = OpLoad %u64 %data
            %head = OpUConvert %u32 %whole
            %mixed = OpBitwiseXor %u32 %value %head
            %result = OpIAdd %u32 %mixed %length
            Out %i %result
        End";
    let input = pattern(12);
    run_typed(main, &job(&input, (0..4).map(|i| (input[3 + 2 * i] ^ input[0]).wrapping_add(5))))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn untyped_locals_are_stepped_and_copied() -> Result<()> {
    let main = "
        %in_local = OpTypeUntypedPointerKHR Function
        %main = Fn %void
            %local = OpUntypedVariableKHR %in_local Function %array4_f32
            OpCopyMemorySized %local %data %16
            %i = Invocation
            %half = OpUntypedPtrAccessChainKHR %in_local %array2_u16 %local %i %1
            %narrow = OpLoad %u16 %half
            %result = OpUConvert %u32 %narrow
            Out %i %result
        End";
    let input = pattern(4);
    run_typed(main, &job(&input, input.iter().map(|word| word >> 16)))
}
