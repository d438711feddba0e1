//! Memory is bytes: unaligned access, and bits that are not what their type declares.

use anyhow::Result;
use spirel_testkit::{Buffer, Job};

use super::{UNWRITTEN, bytes_of, job, pattern, run, word_at, words_of};

/// Signalling and quiet NaNs with payloads, and a denormal.
const AWKWARD_FLOATS: [u32; 4] = [0x7f80_0001, 0xffc1_2345, 0xffbf_ffff, 0x8000_0001];

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn unaligned_loads_from_every_kind_of_block() -> Result<()> {
    let data = pattern(8);
    let source = |class: &str, binding: &str| {
        format!(
            "%main = Fn %void
                %i = Invocation
                %bytes = OpBitcast %Generic_u8 %block
                %offset = OpIMul %u32 %i %7
                %at = OpPtrAccessChain %Generic_u8 %bytes %offset
                %word = OpBitcast %Generic_u32 %at
                %value = OpLoad %u32 %word Aligned 1
                Out %i %value
            End
            %Block = OpTypeStruct %f32x4 %u32 %i32 %u32x2
            OpDecorate %Block Block
            OpMemberDecorate %Block 0 Offset 0
            OpMemberDecorate %Block 1 Offset 16
            OpMemberDecorate %Block 2 Offset 20
            OpMemberDecorate %Block 3 Offset 24
            %block = OpVariable %{class}_Block {class}
            {binding}"
        )
    };
    let bound = "OpDecorate %block DescriptorSet 0\nOpDecorate %block Binding 2";
    let expected = job(&[0], (0..4).map(|i| word_at(&data, 7 * i)));
    let with = |buffer| Job { buffers: [&expected.buffers[..], &[buffer]].concat(), ..Job::default() };
    run(&source("StorageBuffer", bound), &with(Buffer::storage(2, &data[..])))?;
    run(&source("Uniform", bound), &with(Buffer::uniform(2, &data[..])))?;
    run(&source("PushConstant", ""), &Job { push: data.clone(), ..expected.clone() })
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn unaligned_stores_by_neighbours_share_words() -> Result<()> {
    let source = "
        %main = Fn %void
            %i = Invocation
            %from = OpBitcast %StorageBuffer_u64 %input
            %element = OpPtrAccessChain %StorageBuffer_u64 %from %i
            %value = OpLoad %u64 %element
            %bytes = OpBitcast %StorageBuffer_u8 %output
            %offset = OpIMul %u32 %i %11
            %record = OpPtrAccessChain %StorageBuffer_u8 %bytes %offset
            %second = OpPtrAccessChain %StorageBuffer_u8 %record %1
            %long = OpBitcast %StorageBuffer_u64 %second
            OpStore %long %value Aligned 1
            %after = OpPtrAccessChain %StorageBuffer_u64 %long %1
            %short = OpBitcast %StorageBuffer_u16 %after
            OpStore %short %u16_0xbeef Aligned 1
        End";
    let input = pattern(8);
    let mut output = bytes_of(&[UNWRITTEN; 12]);
    for (record, value) in output.chunks_mut(11).zip(bytes_of(&input).chunks(8)) {
        record[1..9].copy_from_slice(value);
        record[9..].copy_from_slice(&[0xef, 0xbe]);
    }
    run(source, &job(&input, words_of(&output)))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_packed_record_in_a_local_of_bytes() -> Result<()> {
    let source = "
        %main = Fn %void
            %local = OpVariable %Function_array15_u8 Function %null_array15_u8
            %i = Invocation
            %value = In %i
            %start = OpAccessChain %Function_u8 %local %i
            %word = OpBitcast %Function_u32 %start
            OpStore %word %value Aligned 1
            %next = OpPtrAccessChain %Function_u32 %word %1
            %pair = OpBitcast %Function_f32x2 %next
            %ones = OpConstantComposite %f32x2 %f32_1 %f32_m2
            OpStore %pair %ones Aligned 1
            %third = OpAccessChain %Function_u8 %local %3
            %across = OpBitcast %Function_u32x2 %third
            %both = OpLoad %u32x2 %across Aligned 1
            %pairs = OpBitcast %StorageBuffer_u32x2 %output
            %slot = OpPtrAccessChain %StorageBuffer_u32x2 %pairs %i
            OpStore %slot %both
        End";
    let input = pattern(4);
    let expected = (0..4).flat_map(|i| {
        let mut local = [0; 15];
        local[i..i + 12].copy_from_slice(&bytes_of(&[input[i], 1f32.to_bits(), (-2f32).to_bits()]));
        words_of(&local[3..11])
    });
    run(source, &job(&input, expected))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn unaligned_stores_in_workgroup_memory() -> Result<()> {
    let source = "
        %tile = OpVariable %Workgroup_array5_f32 Workgroup
        %main = Fn %void
            %i = Invocation
            %value = In %i
            %bytes = OpBitcast %Workgroup_u8 %tile
            %offset = OpIMul %u32 %i %5
            %tag = OpPtrAccessChain %Workgroup_u8 %bytes %offset
            %small = OpUConvert %u8 %i
            OpStore %tag %small
            %after = OpPtrAccessChain %Workgroup_u8 %tag %1
            %word = OpBitcast %Workgroup_u32 %after
            OpStore %word %value Aligned 1
            OpControlBarrier %2 %2 %264
            %words_of_tile = OpBitcast %Workgroup_array5_u32 %tile
            %mine = OpAccessChain %Workgroup_u32 %words_of_tile %i
            %read = OpLoad %u32 %mine
            Out %i %read
        End";
    let input = pattern(4);
    let tile: Vec<_> = (0..4).flat_map(|i| [vec![i as u8], bytes_of(&[input[i]])].concat()).collect();
    run(source, &job(&input, words_of(&tile[..16])))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn any_bits_survive_in_memory_declared_as_float() -> Result<()> {
    let source = "
        %Matrix = OpTypeMatrix %f32x2 2
        %private = OpVariable %Private_Matrix Private
        %tile = OpVariable %Workgroup_f32x4 Workgroup
        %floats = OpTypeRuntimeArray %f32
        OpDecorate %floats ArrayStride 4
        %Floats = OpTypeStruct %floats
        OpDecorate %Floats Block
        OpMemberDecorate %Floats 0 Offset 0
        %result = OpVariable %StorageBuffer_Floats StorageBuffer
        OpDecorate %result DescriptorSet 0
        OpDecorate %result Binding 1

        %pass = Fn %u32 %memory:%Generic_f32 %index:%u32 %bits:%u32
            %cell = OpPtrAccessChain %Generic_f32 %memory %index
            %as_word = OpBitcast %Generic_u32 %cell
            OpStore %as_word %bits
            %back = OpLoad %u32 %as_word
        End %back

        %main = Fn %void
            %local = OpVariable %Function_array2_f64 Function
            %halves = OpVariable %Function_array8_f16 Function
            %i = Invocation
            %a = In %i
            %in_local = OpBitcast %Generic_f32 %local
            %b = OpFunctionCall %u32 %pass %in_local %i %a
            %in_halves = OpBitcast %Generic_f32 %halves
            %c = OpFunctionCall %u32 %pass %in_halves %i %b
            %in_private = OpBitcast %Generic_f32 %private
            %d = OpFunctionCall %u32 %pass %in_private %i %c
            %in_tile = OpBitcast %Generic_f32 %tile
            %e = OpFunctionCall %u32 %pass %in_tile %i %d
            %in_result = OpBitcast %Generic_f32 %result
            %f = OpFunctionCall %u32 %pass %in_result %i %e
        End";
    run(source, &job(&AWKWARD_FLOATS, AWKWARD_FLOATS))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn any_bits_survive_copies_of_floats() -> Result<()> {
    let source = "
        %main = Fn %void
            %first = OpVariable %Function_f32x4 Function
            %second = OpVariable %Function_f32x4 Function
            OpCopyMemorySized %first %input %16
            OpCopyMemory %second %first
            %i = Invocation
            %from = OpAccessChain %Function_f32 %second %i
            %to = OpAccessChain %StorageBuffer_u32 %output %0 %i
            OpCopyMemorySized %to %from %4
        End";
    run(source, &job(&AWKWARD_FLOATS, AWKWARD_FLOATS))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn booleans_are_bytes() -> Result<()> {
    let source = "
        %main = Fn %void
            %flags = OpVariable %Function_array4_bool Function %null_array4_bool
            %i = Invocation
            %flag = OpAccessChain %Function_bool %flags %i
            OpStore %flag %true
            %word = OpBitcast %Function_u32 %flags
            %bits = OpLoad %u32 %word
            OpStore %word %0x01000100
            %odd = OpLoad %bool %flag
            %extra = OpSelect %u32 %odd %0x80 %0
            %result = OpBitwiseOr %u32 %bits %extra
            Out %i %result
        End";
    run(source, &job(&[0], (0..4).map(|i| (1 << (8 * i)) | (i % 2 * 0x80))))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn layout_decorations_leave_locals_but_still_place_their_members() -> Result<()> {
    let source = "
        %spaced = OpTypeArray %u32 %2
        OpDecorate %spaced ArrayStride 8
        %Laid = OpTypeStruct %u32 %spaced
        OpMemberDecorate %Laid 0 Offset 16
        OpMemberDecorate %Laid 1 Offset 0
        %tile = OpVariable %Workgroup_array4_Laid Workgroup
        %main = Fn %void
            %local = OpVariable %Function_Laid Function
            %i = Invocation
            %record = OpBitcast %StorageBuffer_Laid %input
            %value = OpLoad %Laid %record
            %mine = OpAccessChain %Workgroup_Laid %tile %i
            OpStore %mine %value
            OpCopyMemory %local %mine
            %raw = OpBitcast %Function_u32x2 %local
            %which = OpUMod %u32 %i %3
            %pair = OpPtrAccessChain %Function_u32x2 %raw %which
            %word = OpAccessChain %Function_u32 %pair %0
            %result = OpLoad %u32 %word
            Out %i %result
        End";
    let input = pattern(5);
    run(source, &job(&input, (0..4).map(|i| input[i % 3 * 2])))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn one_atomic_reaches_a_local_or_a_buffer() -> Result<()> {
    let source = "
        %main = Fn %void
            %local = OpVariable %Function_f32 Function %f32_1
            %i = Invocation
            %shared = OpAccessChain %Generic_u32 %output %0 %4
            %own = OpBitcast %Generic_u32 %local
            %low = OpULessThan %bool %i %2
            %counter = OpSelect %Generic_u32 %low %shared %own
            %amount = In %i
            %old = OpAtomicIAdd %u32 %counter %1 %0 %amount
            %result = OpLoad %u32 %own
            Out %i %result
        End";
    let one = 1f32.to_bits();
    run(source, &job(&[1, 20, 300, 4000], [one, one, one + 300, one + 4000, UNWRITTEN + 21]))
}
