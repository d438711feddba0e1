//! Pointers in memory, at both of the sizes that a target may give them.

use anyhow::{Context, Result};
use spirel_interp::Options;
use spirel_testkit::Job;

use super::{dispatch, interpret, job, legalize, pattern, program, targets};

/// Runs a program, in which `SIZE` is the number of bytes in a pointer.
fn run_at_both_sizes(shorthand: &str, job: impl Fn(u32) -> Job) -> Result<()> {
    for size in [4, 8] {
        let words = program(&shorthand.replace("SIZE", &size.to_string()))?;
        for (name, mut target) in targets() {
            target.layout.pointer_size = size;
            let options = Options { layout: target.layout, ..Options::default() };
            interpret(&words, &job(size), &options).context("before legalization")?;
            let verdict = legalize(&words, &target).and_then(|words| dispatch(&words, &job(size)));
            verdict.with_context(|| format!("{size}-byte pointers and {name}"))?;
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn the_size_of_a_pointer_places_the_members_after_it() -> Result<()> {
    let source = "
        %Slice = OpTypeStruct %Generic_u32 %u32
        %main = Fn %void
            %slices = OpVariable %Function_array4_Slice Function
            %i = Invocation
            %element = OpAccessChain %Generic_u32 %input %0 %i
            %slice = OpCompositeConstruct %Slice %element %100
            %slot = OpAccessChain %Function_Slice %slices %i
            OpStore %slot %slice
            %bytes = OpBitcast %Function_u8 %slot
            %after = OpPtrAccessChain %Function_u8 %bytes %SIZE
            %at_length = OpBitcast %Function_u32 %after
            %length = OpLoad %u32 %at_length
            %at_data = OpAccessChain %Function_Generic_u32 %slot %0
            %data = OpLoad %Generic_u32 %at_data
            %value = OpLoad %u32 %data
            %start = OpBitcast %Function_u8 %slices
            %offset = OpPtrDiff %u32 %bytes %start
            %both = OpIAdd %u32 %length %value
            %result = OpIAdd %u32 %both %offset
            Out %i %result
        End";
    run_at_both_sizes(source, |size| {
        job(&[0, 1000, 2000, 3000], (0..4).map(|i| 1000 * i + 100 + 2 * size * i))
    })
}

/// `%from` holds a pointer to a local for two invocations, and into a buffer for the others. `COPY` moves it.
const MOVE_A_POINTER: &str = "
    %main = Fn %void
        %local = OpVariable %Function_array2_u32 Function %null_array2_u32
        %from = OpVariable %Function_Generic_u32 Function
        %to = OpVariable %Function_Generic_u32 Function
        %raw = OpVariable %Function_array24_u8 Function
        %i = Invocation
        %near = OpAccessChain %Generic_u32 %local %1
        OpStore %near %77
        %far = OpAccessChain %Generic_u32 %input %0 %i
        %low = OpULessThan %bool %i %2
        %chosen = OpSelect %Generic_u32 %low %near %far
        OpStore %from %chosen
        COPY
        %moved = OpLoad %Generic_u32 %to
        %result = OpLoad %u32 %moved
        Out %i %result
    End";

fn move_a_pointer(copy: &str) -> Result<()> {
    run_at_both_sizes(&MOVE_A_POINTER.replace("COPY", copy), |_| job(&[1, 2, 3, 4, 4, 8], [77, 77, 3, 4]))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_pointer_is_copied_through_a_local_of_bytes() -> Result<()> {
    move_a_pointer(
        "%middle = OpAccessChain %Function_u8 %raw %8
        OpCopyMemorySized %middle %from %SIZE
        OpCopyMemorySized %to %middle %SIZE",
    )
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_pointer_is_copied_unaligned_by_a_run_time_size() -> Result<()> {
    move_a_pointer(
        "%words_in_pointer = OpUDiv %u32 %SIZE %4
        %where = OpIAdd %u32 %words_in_pointer %3
        %size = In %where
        %middle = OpAccessChain %Function_u8 %raw %i
        OpCopyMemorySized %middle %from %size Aligned 1
        OpCopyMemorySized %to %middle %size Aligned 1",
    )
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_pointer_is_copied_one_byte_at_a_time() -> Result<()> {
    move_a_pointer(
        "%source = OpBitcast %Function_u8 %from
        %destination = OpBitcast %Function_u8 %to
        OpBranch %loop
    %loop = OpLabel
        %n = OpPhi %u32 %0 %main_entry %next %loop
        %read = OpPtrAccessChain %Function_u8 %source %n
        %byte = OpLoad %u8 %read
        %write = OpPtrAccessChain %Function_u8 %destination %n
        OpStore %write %byte
        %next = OpIAdd %u32 %n %1
        %again = OpULessThan %bool %next %SIZE
        OpBranchConditional %again %loop %copied
    %copied = OpLabel",
    )
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_pointer_is_copied_as_an_array_value() -> Result<()> {
    move_a_pointer(
        "%source = OpBitcast %Function_arraySIZE_u8 %from
        %bytes = OpLoad %arraySIZE_u8 %source
        %destination = OpBitcast %Function_arraySIZE_u8 %to
        OpStore %destination %bytes",
    )
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn initializers_hold_pointers() -> Result<()> {
    let source = "
        %primes = OpConstantComposite %array3_u32 %2 %3 %5
        %table = OpVariable %Private_array3_u32 Private %primes
        %single = OpVariable %Private_u32 Private %40
        %last = OpSpecConstantOp %Private_u32 InBoundsAccessChain %table %2
        %Entry = OpTypeStruct %u32 %Private_u32
        %a = OpConstantComposite %Entry %100 %single
        %b = OpSpecConstantComposite %Entry %200 %last
        %entries = OpSpecConstantComposite %array3_Entry %a %b %null_Entry
        %menu = OpVariable %Private_array3_Entry Private %entries
        %root = OpVariable %Private_Private_array3_Entry Private %menu
        %main = Fn %void
            %fallback = OpVariable %Function_Private_u32 Function %single
            %i = Invocation
            %choice = In %i
            %list = OpLoad %Private_array3_Entry %root
            %at = OpAccessChain %Private_Entry %list %choice
            %entry = OpLoad %Entry %at
            %base = OpCompositeExtract %u32 %entry 0
            %pointer = OpCompositeExtract %Private_u32 %entry 1
            %missing = OpPtrEqual %bool %pointer %null_Private_u32
            %other = OpLoad %Private_u32 %fallback
            %present = OpSelect %Private_u32 %missing %other %pointer
            %value = OpLoad %u32 %present
            %result = OpIAdd %u32 %base %value
            Out %i %result
        End";
    run_at_both_sizes(source, |_| job(&[1, 0, 2, 1], [205, 140, 40, 205]))
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_stored_pointer_reaches_the_far_end_of_a_large_buffer() -> Result<()> {
    // With this many objects to tell apart, a tag packed into the same word would leave too few bits.
    const OBJECTS: usize = 70;
    const WORDS: usize = 17 << 20;
    let each = |line: fn(usize) -> String| (0..OBJECTS).map(line).collect::<String>();
    let variables = each(|n| format!("%v{n} = OpVariable %Private_u32 Private %{n}\n"));
    let stores = each(|n| {
        format!(
            "%p{n} = OpBitcast %Generic_u32 %v{n}
            %slot{n} = OpAccessChain %Function_Generic_u32 %table %{n}
            OpStore %slot{n} %p{n}\n"
        )
    });
    let source = format!(
        "{variables}
        %main = Fn %void
            %table = OpVariable %Function_array{OBJECTS}_Generic_u32 Function
            {stores}
            %i = Invocation
            %index = In %4
            %far = OpAccessChain %Generic_u32 %input %0 %index
            %even = OpIMul %u32 %i %2
            %overwritten = OpAccessChain %Function_Generic_u32 %table %even
            OpStore %overwritten %far
            %choice = In %i
            %slot = OpAccessChain %Function_Generic_u32 %table %choice
            %pointer = OpLoad %Generic_u32 %slot
            %result = OpLoad %u32 %pointer
            Out %i %result
        End"
    );
    let mut input = vec![0; WORDS];
    input[..5].copy_from_slice(&[0, 69, 4, 33, WORDS as u32 - 1]);
    input[WORDS - 1] = pattern(1)[0];
    run_at_both_sizes(&source, |_| {
        let mut job = job(&input, [input[WORDS - 1], 69, input[WORDS - 1], 33]);
        job.buffers[0].expect = None;
        job
    })
}
