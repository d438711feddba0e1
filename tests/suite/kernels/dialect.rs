//! Corners of the Kernel dialect that the compilers at hand do not reach.

use anyhow::Result;
use spirel::{Context, Target};
use spirel_testkit::{Buffer, Job};

use super::{FULLY_LEGALIZED, Judge, Prepared};

/// Declarations, the body of a kernel with a buffer `%data`, and that buffer before and after.
type Case = (&'static str, &'static str, &'static [u32], &'static [u32]);

const CASES: &[Case] = &[
    // A three-byte integer is loaded and stored without its neighbour, and is cast to lanes.
    (
        "",
        "%p: *CrossWorkgroup u24 = Bitcast %data
         %x: u24 = Load %p
         %lanes: u8x3 = Bitcast %x
         %turned: u8x3 = VectorShuffle %lanes, %lanes, 2, 0, 1
         %y: u24 = Bitcast %turned
         %z: u24 = IAdd %y, %y
         Store %p, %z",
        &[0xaa83_8281],
        &[0xaa05_0306],
    ),
    // An odd integer is a signed index, and selects a case.
    (
        "",
        "%x: u32 = Load %data
         %small: u3 = UConvert %x
         %end: *CrossWorkgroup u32 = InBoundsPtrAccessChain %data, 2u32
         %p: *CrossWorkgroup u32 = InBoundsPtrAccessChain %end, %small
         Switch %small, ^done, 7: ^seven
         ^seven:
         %wide: u32 = SConvert %small
         Store %p, %wide
         Branch ^done
         ^done:",
        &[15, 0, 0],
        &[15, u32::MAX, 0],
    ),
    // Reductions, carries and a run-time lane of eight.
    (
        "",
        "%p: *CrossWorkgroup u32x8 = Bitcast %data
         %v: u32x8 = Load %p
         %both: {u32x8, u32x8} = IAddCarry %v, %v
         %carries: u32x8 = CompositeExtract %both, 1
         %set: boolx8 = INotEqual %carries, null<u32x8>
         %any: bool = Any %set
         %all: bool = All %set
         %first: u32 = Select %any, 10u32, 20u32
         %second: u32 = Select %all, 30u32, %first
         %lane: u32 = CompositeExtract %v, 0
         %w: u32x8 = VectorInsertDynamic %carries, %second, %lane
         Store %p, %w",
        &[6, 1 << 31, 0, 0, 0, 0, 0, u32::MAX],
        &[0, 1, 0, 0, 0, 0, 10, 1],
    ),
    // `any` and `all` of integers, as LLVM 22 emits them.
    (
        "",
        "%p: *CrossWorkgroup u32x2 = Bitcast %data
         %v: u32x2 = Load %p
         %any: bool = Any %v
         %all: bool = All %v
         %both: boolx2 = CompositeConstruct %any, %all
         %w: u32x2 = Select %both, u32x2(1, 1), null<u32x2>
         Store %p, %w",
        &[1 << 31, 1],
        &[1, 0],
    ),
    // A built-in is reached through a pointer to one of its lanes.
    (
        "var @size: *Input u64x3 #[BuiltIn(GlobalSize)]",
        "%axis: u32 = Load %data
         %p: *Input u64 = InBoundsAccessChain @size, %axis
         %count: u64 = Load %p
         %word: u32 = UConvert %count
         Store %data, %word",
        &[2],
        &[1],
    ),
    // Constant expressions that shaders may not have.
    (
        "const @scale: f32 = SpecConstant 0x40200000 #[SpecId(7)]
         const @twice: f32 = SpecConstantOp FAdd, @scale, @scale
         const @whole: u32 = SpecConstantOp ConvertFToU, @twice",
        "Store %data, @whole",
        &[0],
        &[5],
    ),
    // A pointer goes to a pair of words and back, under a size given by constants.
    (
        "execution_mode @main, LocalSizeId(1u32, 1u32, 1u32)",
        "%pair: u32x2 = Bitcast %data
         %moved: u32x2 = IAdd %pair, u32x2(4, 0)
         %next: *CrossWorkgroup u32 = Bitcast %moved
         Store %next, 3u32",
        &[0, 0],
        &[0, 3],
    ),
    // A weak exchange, and hints.
    (
        "",
        "%old: u32 = AtomicCompareExchangeWeak %data, Device, SequentiallyConsistent, None, 9u32, 4u32
         %likely: u32 = ExpectKHR %old, 4u32
         %holds: bool = IEqual %likely, 4u32
         AssumeTrueKHR %holds
         %next: *CrossWorkgroup u32 = InBoundsPtrAccessChain %data, 1u32
         Store %next, %likely",
        &[4, 0],
        &[9, 4],
    ),
];

fn check(judge: Judge) -> Result<()> {
    for &(declarations, body, before, after) in CASES {
        let text = format!(
            "spirel 1
             spirv 1.2
             capability Kernel, Addresses, Int8, Int64, Vector16, ExpectAssumeKHR, ArbitraryPrecisionIntegersALTERA
             memory_model Physical64, OpenCL
             entry_point Kernel, @main, \"main\"
             {declarations}
             fn @main(%data: *CrossWorkgroup u32) {{\n{body}\nReturn\n}}"
        );
        let job = Job { buffers: vec![Buffer::storage(0, before).expecting(after)], ..Job::default() };
        let run =
            || job.check(&Prepared::from_text(&Context::new(), &text, &Target::default(), judge)?.run(&job)?);
        run().map_err(|error| error.context(body))?;
    }
    Ok(())
}

#[test]
fn each_corner_computes_what_it_should() -> Result<()> {
    check(FULLY_LEGALIZED)
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn each_corner_runs_on_the_device() -> Result<()> {
    check(Judge::Device)
}
