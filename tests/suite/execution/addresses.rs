//! Pointers as numbers: conversions, order, null, dangling pointers and types of no size.

use anyhow::Result;

use super::{job, pattern, run};

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn integer_arithmetic_moves_a_pointer() -> Result<()> {
    let input = pattern(8);
    for int in ["u32", "u64"] {
        let source = format!(
            "%main = Fn %void
                %i = Invocation
                %last = OpAccessChain %StorageBuffer_u32 %input %0 %7
                %address = OpConvertPtrToU %{int} %last
                %eighth = OpIMul %u32 %i %8
                %back = {} %{int} %eighth
                %moved = OpISub %{int} %address %back
                %pointer = OpConvertUToPtr %StorageBuffer_u32 %moved
                %value = OpLoad %u32 %pointer
                Out %i %value
            End",
            if int == "u32" { "OpCopyObject" } else { "OpUConvert" }
        );
        run(&source, &job(&input, (0..4).map(|i| input[7 - 2 * i])))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn masks_choose_between_the_addresses_of_two_objects() -> Result<()> {
    let source = "
        %private = OpVariable %Private_u32 Private %100
        %main = Fn %void
            %local = OpVariable %Function_u32 Function %7
            %i = Invocation
            %a = OpConvertPtrToU %u64 %local
            %b = OpConvertPtrToU %u64 %private
            %link = OpBitwiseXor %u64 %a %b
            %odd = OpBitwiseAnd %u32 %i %1
            %wide = OpUConvert %u64 %odd
            %mask = OpSNegate %u64 %wide
            %flip = OpBitwiseAnd %u64 %link %mask
            %address = OpBitwiseXor %u64 %a %flip
            %pointer = OpConvertUToPtr %Generic_u32 %address
            OpStore %pointer %i
            %x = OpLoad %u32 %local
            %y = OpLoad %u32 %private
            %high = OpIMul %u32 %x %1000
            %result = OpIAdd %u32 %high %y
            Out %i %result
        End";
    run(source, &job(&[0], [100, 7001, 2100, 7003]))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn the_low_bits_of_an_address_carry_a_tag() -> Result<()> {
    let source = "
        %main = Fn %void
            %slot = OpVariable %Function_u64 Function
            %i = Invocation
            %element = OpAccessChain %StorageBuffer_u32 %input %0 %i
            %address = OpConvertPtrToU %u64 %element
            %tag = OpUConvert %u64 %i
            %tagged = OpBitwiseOr %u64 %address %tag
            OpStore %slot %tagged
            %loaded = OpLoad %u64 %slot
            %plain = OpBitwiseAnd %u64 %loaded %u64_0xfffffffffffffffc
            %pointer = OpConvertUToPtr %StorageBuffer_u32 %plain
            %value = OpLoad %u32 %pointer
            %low = OpBitwiseAnd %u64 %loaded %u64_3
            %narrow = OpUConvert %u32 %low
            %result = OpIAdd %u32 %value %narrow
            Out %i %result
        End";
    run(source, &job(&[10, 20, 30, 40], [10, 21, 32, 43]))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn addresses_order_and_subtract() -> Result<()> {
    let source = "
        %main = Fn %void
            %local = OpVariable %Function_array3_f32x3 Function
            %i = Invocation
            %first = OpAccessChain %Function_f32x3 %local %0
            %mine = OpPtrAccessChain %Function_f32x3 %first %i
            %middle = OpAccessChain %Function_f32 %local %1 %1
            %a = OpConvertPtrToU %u32 %mine
            %b = OpConvertPtrToU %u32 %middle
            %before = OpULessThan %bool %a %b
            %distance = OpISub %u32 %a %b
            %result = OpSelect %u32 %before %1 %distance
            Out %i %result
        End";
    run(source, &job(&[0], [1, 1, 8, 20]))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn only_null_converts_to_zero() -> Result<()> {
    let source = "
        %main = Fn %void
            %i = Invocation
            %first = OpAccessChain %StorageBuffer_u32 %input %0 %0
            %some = OpULessThan %bool %i %2
            %option = OpSelect %StorageBuffer_u32 %some %first %null_StorageBuffer_u32
            %address = OpConvertPtrToU %u64 %option
            %zero = OpIEqual %bool %address %u64_0
            %again = OpConvertUToPtr %StorageBuffer_u32 %address
            %null = OpPtrEqual %bool %again %null_StorageBuffer_u32
            %a = OpSelect %u32 %zero %1 %0
            %b = OpSelect %u32 %null %2 %0
            %result = OpBitwiseOr %u32 %a %b
            Out %i %result
        End";
    run(source, &job(&[0], [0, 0, 3, 3]))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_member_leads_back_to_its_container() -> Result<()> {
    let source = "
        %Item = OpTypeStruct %u32 %f32x2 %u16 %u16
        %key_of = Fn %u32 %link:%Generic_u16
            %bytes = OpBitcast %Generic_u8 %link
            %start = OpPtrAccessChain %Generic_u8 %bytes %i32_m14
            %item = OpBitcast %Generic_Item %start
            %key = OpAccessChain %Generic_u32 %item %0
            %value = OpLoad %u32 %key
        End %value
        %main = Fn %void
            %items = OpVariable %Function_array4_Item Function
            OpCopyMemorySized %items %input %64
            %i = Invocation
            %member = OpAccessChain %Generic_u16 %items %i %3
            %result = OpFunctionCall %u32 %key_of %member
            Out %i %result
        End";
    let input = pattern(16);
    run(source, &job(&input, input.iter().copied().step_by(4)))
}

/// Sums from `%start` up to `%end`, as a slice iterator does.
const SUM: &str = "
    %sum = Fn %u32 %start:%Generic_u32 %count:%u32
        %end = OpPtrAccessChain %Generic_u32 %start %count
        OpBranch %test
    %test = OpLabel
        %at = OpPhi %Generic_u32 %start %sum_entry %next %step
        %total = OpPhi %u32 %1000 %sum_entry %more %step
        %finished = OpPtrEqual %bool %at %end
        OpBranchConditional %finished %done %step
    %step = OpLabel
        %element = OpLoad %u32 %at
        %more = OpIAdd %u32 %total %element
        %next = OpPtrAccessChain %Generic_u32 %at %1
        OpBranch %test
    %done = OpLabel
    End %total";

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn an_empty_slice_may_dangle() -> Result<()> {
    let main = "
        %main = Fn %void
            %i = Invocation
            %dangling = OpConvertUToPtr %Generic_u32 %4
            %real = OpAccessChain %Generic_u32 %input %0 %1
            %empty = OpIEqual %bool %i %0
            %data = OpSelect %Generic_u32 %empty %dangling %real
            %summed = OpFunctionCall %u32 %sum %data %i
            %is_null = OpPtrEqual %bool %data %null_Generic_u32
            %result = OpSelect %u32 %is_null %0 %summed
            Out %i %result
        End";
    run(&[SUM, main].concat(), &job(&[9, 1, 20, 300], [1000, 1001, 1021, 1321]))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_pointer_with_no_object_at_all_is_never_followed() -> Result<()> {
    let main = "
        %main = Fn %void
            %i = Invocation
            %none = In %i
            %dangling = OpConvertUToPtr %Generic_u32 %4
            %nothing = OpFunctionCall %u32 %sum %dangling %none
            %of_null = OpFunctionCall %u32 %sum %null_Generic_u32 %none
            %result = OpIAdd %u32 %nothing %of_null
            Out %i %result
        End";
    run(&[SUM, main].concat(), &job(&[0; 4], [2000; 4]))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn types_of_no_size_take_no_room() -> Result<()> {
    let source = "
        %Unit = OpTypeStruct
        %Record = OpTypeStruct %Unit %u32 %array4_Unit %u32 %Unit
        %touch = Fn %Generic_Unit %unit:%Generic_Unit %steps:%u32
            %nothing = OpLoad %Unit %unit
            %same = OpPtrAccessChain %Generic_Unit %unit %steps
            OpStore %same %nothing
            OpCopyMemory %same %unit
        End %same
        %main = Fn %void
            %record = OpVariable %Function_Record Function
            %alone = OpVariable %Function_Unit Function
            OpCopyMemorySized %record %input %8
            %i = Invocation
            %between = OpAccessChain %Generic_Unit %record %2 %i
            %still = OpFunctionCall %Generic_Unit %touch %between %i
            %lone = OpBitcast %Generic_Unit %alone
            %unused = OpFunctionCall %Generic_Unit %touch %lone %i
            %dangling = OpConvertUToPtr %Generic_Unit %1
            %harmless = OpFunctionCall %Generic_Unit %touch %dangling %i
            %second = OpBitcast %Generic_u32 %still
            %result = OpLoad %u32 %second
            Out %i %result
        End";
    run(source, &job(&[5, 6], [6; 4]))
}
