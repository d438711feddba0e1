//! Pointers across calls and entry points.

use anyhow::{Result, ensure};
use spirel::Target;
use spirel_testkit::{Job, disassemble};

use super::{UNWRITTEN, dispatch, for_each_target, job, legalize, program, run};

/// Each level calls the next twice, with its pointers swapped and moved, so inlining would double at each.
fn doubling(levels: usize) -> String {
    let level = |n: usize| {
        let next = n + 1;
        format!(
            "%f{n} = Fn %Generic_u32 %p{n}:%Generic_u32 %q{n}:%Generic_u32
                %own{n} = OpVariable %Function_array2_u32 Function %null_array2_u32
                %inner{n} = OpAccessChain %Generic_u32 %own{n} %1
                %first{n} = OpFunctionCall %Generic_u32 %f{next} %q{n} %inner{n}
                %second{n} = OpFunctionCall %Generic_u32 %f{next} %p{n} %first{n}
            End %second{n}\n"
        )
    };
    format!(
        "{}
        %f{levels} = Fn %Generic_u32 %p:%Generic_u32 %q:%Generic_u32
            %x = OpLoad %u32 %p
            %y = OpLoad %u32 %q
            %tripled = OpIMul %u32 %x %3
            %sum = OpIAdd %u32 %tripled %y
            OpStore %p %sum
            %bumped = OpIAdd %u32 %y %1
            OpStore %q %bumped
        End %p
        %main = Fn %void
            %local = OpVariable %Function_u32 Function %5
            %i = Invocation
            Out %i %i
            %mine = OpAccessChain %Generic_u32 %output %0 %i
            %other = OpBitcast %Generic_u32 %local
            %last = OpFunctionCall %Generic_u32 %f0 %mine %other
        End",
        (0..levels).map(level).collect::<String>()
    )
}

/// The same in Rust, with cells for memory.
fn double(levels: usize, cells: &mut Vec<u32>, p: usize, q: usize) -> usize {
    if levels == 0 {
        let (x, y) = (cells[p], cells[q]);
        cells[p] = x.wrapping_mul(3).wrapping_add(y);
        cells[q] = y.wrapping_add(1);
        return p;
    }
    let own = cells.len();
    cells.push(0);
    let first = double(levels - 1, cells, q, own);
    double(levels - 1, cells, p, first)
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_doubling_call_graph_computes_the_same() -> Result<()> {
    // The driver inlines everything, so the graph that runs is shallow.
    const LEVELS: usize = 6;
    let expected = (0..4).map(|i| {
        let mut cells = vec![i, 5];
        double(LEVELS, &mut cells, 0, 1);
        cells[0]
    });
    run(&doubling(LEVELS), &job(&[0], expected))
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_doubling_call_graph_stays_linear() -> Result<()> {
    let size = |levels| anyhow::Ok(legalize(&program(&doubling(levels))?, &Target::default())?.len());
    let (short, long) = (size(15)?, size(30)?);
    ensure!(long < 3 * short, "{short} words at 15 levels, but {long} at 30");
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn entry_points_share_a_helper_over_different_memory() -> Result<()> {
    let source = r#"
        OpEntryPoint GLCompute %from_buffer "from_buffer" %invocation %input %output
        OpEntryPoint GLCompute %from_tile "from_tile" %invocation %tile %output
        OpEntryPoint GLCompute %from_local "from_local" %invocation %output
        OpExecutionMode %from_buffer LocalSize 4 1 1
        OpExecutionMode %from_tile LocalSize 2 1 1
        OpExecutionMode %from_local LocalSize 3 1 1
        %tile = OpVariable %Workgroup_f32x2 Workgroup
        %emit = Fn %void %memory:%Generic_u16
            %i = Invocation
            %at = OpPtrAccessChain %Generic_u16 %memory %i
            %half = OpLoad %u16 %at
            %word = OpUConvert %u32 %half
            Out %i %word
        End
        %from_buffer = Fn %void
            %a = OpBitcast %Generic_u16 %input
            %first = OpFunctionCall %void %emit %a
        End
        %from_tile = Fn %void
            %j = Invocation
            %lane = OpAccessChain %Workgroup_f32 %tile %j
            OpStore %lane %f32_1
            OpControlBarrier %2 %2 %264
            %b = OpBitcast %Generic_u16 %tile
            %second = OpFunctionCall %void %emit %b
        End
        %from_local = Fn %void
            %local = OpVariable %Function_u64 Function %u64_0x000900080007
            %c = OpBitcast %Generic_u16 %local
            %third = OpFunctionCall %void %emit %c
        End"#;
    let expected = [
        ("from_buffer", [1, 2, 3, 4]),
        ("from_tile", [0, 0x3f80, UNWRITTEN, UNWRITTEN]),
        ("from_local", [7, 8, 9, UNWRITTEN]),
    ];
    for_each_target(&program(source)?, |words| {
        expected.into_iter().try_for_each(|(entry, output)| {
            dispatch(words, &Job { entry: entry.to_owned(), ..job(&[0x0002_0001, 0x0004_0003], output) })
        })
    })
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn the_vulkan_memory_model_keeps_its_operands() -> Result<()> {
    // Device scope would need a further capability, so the atomics that store bytes must not use it.
    let source = "
        OpCapability VulkanMemoryModel
        OpMemoryModel Logical Vulkan
        %tile = OpVariable %Workgroup_u32 Workgroup
        %main = Fn %void
            %i = Invocation
            %value = In %i
            %byte = OpUConvert %u8 %value
            %shared = OpBitcast %Workgroup_u8 %tile
            %mine = OpPtrAccessChain %Workgroup_u8 %shared %i
            OpStore %mine %byte MakePointerAvailable|NonPrivatePointer %2
            OpControlBarrier %2 %2 %264
            %mirror = OpISub %u32 %3 %i
            %theirs = OpPtrAccessChain %Workgroup_u8 %shared %mirror
            %read = OpLoad %u8 %theirs MakePointerVisible|NonPrivatePointer %2
            %bytes = OpBitcast %StorageBuffer_u8 %output
            %slot = OpPtrAccessChain %StorageBuffer_u8 %bytes %i
            OpStore %slot %read MakePointerAvailable|NonPrivatePointer %5
        End";
    for_each_target(&program(source)?, |words| {
        let text = disassemble(words)?;
        ensure!(
            text.contains("MakePointerVisible") || text.contains("OpAtomicLoad"),
            "the load may be stale"
        );
        dispatch(words, &job(&[1, 2, 3, 4], [0x0102_0304]))
    })
}
