//! Choices and copies of images and samplers, run on a device with each invocation choosing differently.

use anyhow::{Context as _, Result};
use spirel::{Context, Legalizer, Stage, Target, spv, text};
use spirel_testkit::{Buffer, Device, Draw, Image, ImageKind, Job, Texel, VULKAN, compile_glsl, validate};

/// Each image is two texels wide. Sampling beyond its right edge tells the two samplers apart.
const RESOURCES: &str = r#"spirel 1
capability Shader
type $Image = Image<u32, Dim2D, 0, 0, 0, 1, Unknown>
type $Pair = SampledImage<$Image>
type $Storage = Image<u32, Dim2D, 0, 0, 0, 2, Rgba32ui>
type $Words = { [u32, stride 4] #[Offset(0)] } #[Block]
var @output: *StorageBuffer $Words #[DescriptorSet(0), Binding(0)]
var @tens: *UniformConstant $Image #[DescriptorSet(0), Binding(1)]
var @twenties: *UniformConstant $Image #[DescriptorSet(0), Binding(2)]
var @hundreds: *UniformConstant [$Image; 3] #[DescriptorSet(0), Binding(3)]
var @clamp: *UniformConstant Sampler #[DescriptorSet(0), Binding(4)]
var @repeat: *UniformConstant Sampler #[DescriptorSet(0), Binding(5)]
var @thirties: *UniformConstant $Pair #[DescriptorSet(0), Binding(6)]
var @left: *UniformConstant $Storage #[DescriptorSet(0), Binding(7)]
var @right: *UniformConstant $Storage #[DescriptorSet(0), Binding(8)]
"#;

fn job() -> Job {
    let image = |binding, kind, first: u32| {
        let data = [[first; 4], [first + 1; 4]].concat();
        Image { binding, kind, texel: Texel::Uint, size: [2, 1], data, ..Image::default() }
    };
    let sampler = |binding, repeat| Image { binding, kind: ImageKind::Sampler, repeat, ..Image::default() };
    let sampled = [(1, 10), (2, 20), (3, 100), (3, 200), (3, 300)]
        .map(|(at, first)| image(at, ImageKind::Sampled, first));
    let others = [(6, ImageKind::Combined, 30), (7, ImageKind::Storage, 40), (8, ImageKind::Storage, 50)];
    let others = others.map(|(binding, kind, first)| image(binding, kind, first));
    let images = sampled.into_iter().chain([sampler(4, false), sampler(5, true)]).chain(others).collect();
    Job { buffers: vec![Buffer::storage(0, [0; 4])], images, ..Job::default() }
}

/// Legalizes with every stage, and again without the promotion that would spare this one some work.
fn legalized(text: &str) -> Result<Vec<Vec<u32>>> {
    let legalize = |skipped: Option<Stage>| {
        let (cx, target) = (Context::new(), Target::default());
        let mut module = text::parse(&cx, "test", format!("{RESOURCES}{text}"))?;
        let mut legalizer = Legalizer::new(&cx, &module, &target);
        for &stage in Stage::ALL.iter().filter(|&&stage| Some(stage) != skipped) {
            legalizer.run(stage, &mut module)?;
            stage.verify(&cx, &module).with_context(|| text::print(&cx, &module))?;
        }
        let words = spv::lift(&cx, &module)?;
        validate(&words, VULKAN).with_context(|| text::print(&cx, &module))?;
        Ok(words)
    };
    [None, Some(Stage::Prepare)].into_iter().map(legalize).collect()
}

/// Runs `body` in four invocations. It has `%i`, `%is_odd` and `%is_high`, and defines `%texel`.
fn computes(declarations: &str, body: &str, expected: [u32; 4]) -> Result<()> {
    let text = format!(
        r#"entry_point GLCompute, @main, "main"
        execution_mode @main, LocalSize(4, 1, 1)
        var @invocation: *Input u32 #[BuiltIn(LocalInvocationIndex)]
        {declarations}
        fn @main() {{
          %i: u32 = Load @invocation
          %parity: u32 = BitwiseAnd %i, 1u32
          %is_odd: bool = IEqual %parity, 1u32
          %is_high: bool = UGreaterThan %i, 1u32
          {body}
          %red: u32 = CompositeExtract %texel, 0
          %slot: *StorageBuffer u32 = AccessChain @output, 0u32, %i
          Store %slot, %red
          Return
        }}"#
    );
    for words in legalized(&text)? {
        assert_eq!(Device::shared()?.dispatch(&words, &job())?.buffers[0], expected);
    }
    Ok(())
}

const FETCH: &str = "%texel: u32x4 = ImageFetch %image, i32x2(0, 0)";
const SAMPLE: &str = "%texel: u32x4 = ImageSampleExplicitLod %pair, f32x2(1.25, 0.5), Lod, 0f32";

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn images_and_samplers_are_chosen_separately() -> Result<()> {
    let body = "%0: $Image = Load @tens
        %1: $Image = Load @twenties
        %image: $Image = Select %is_high, %1, %0
        %2: *UniformConstant Sampler = Select %is_odd, @repeat, @clamp
        %sampler: Sampler = Load %2
        %pair: $Pair = SampledImage %image, %sampler";
    computes("", &format!("{body}\n{SAMPLE}"), [11, 10, 21, 20])
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn a_function_returns_a_combined_or_an_assembled_pair() -> Result<()> {
    let pick = "fn @pick(%is_combined: bool, %image: $Image) -> $Pair {
        BranchConditional %is_combined, ^combined, ^assembled merge ^assembled
        ^combined:
        %0: $Pair = Load @thirties
        ReturnValue %0
        ^assembled:
        %1: Sampler = Load @repeat
        %2: $Pair = SampledImage %image, %1
        ReturnValue %2
        }";
    let call = "%0: $Image = Load @tens\n%pair: $Pair = FunctionCall @pick, %is_odd, %0";
    computes(pick, &format!("{call}\n{SAMPLE}"), [10, 31, 10, 31])?;
    computes(pick, &format!("{call}\n%image: $Image = Image %pair\n{FETCH}"), [10, 30, 10, 30])
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn a_loop_swaps_two_images() -> Result<()> {
    let body = "%0: $Image = Load @tens
        %1: $Image = Load @twenties
        Branch ^loop(0u32, %0, %1)
        ^loop(%round: u32, %image: $Image, %other: $Image): loop merge ^done continue ^loop
        %texel: u32x4 = ImageFetch %image, i32x2(0, 0)
        %next: u32 = IAdd %round, 1u32
        %again: bool = ULessThan %round, %i
        BranchConditional %again, ^loop(%next, %other, %image), ^done
        ^done:";
    computes("", body, [10, 20, 10, 20])
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn elements_of_one_array_are_chosen_with_and_without_non_uniform_indexing() -> Result<()> {
    let body = "%0: *UniformConstant $Image = AccessChain @hundreds, 1u32
        %1: *UniformConstant $Image = Bitcast @hundreds
        %2: *UniformConstant $Image = Select %is_odd, %0, %1
        %3: *UniformConstant $Image = PtrAccessChain %2, 1u32
        %image: $Image = Load %3";
    for capability in ["", "capability SampledImageArrayNonUniformIndexing, ShaderNonUniform"] {
        computes(capability, &format!("{body}\n{FETCH}"), [200, 300, 200, 300])?;
    }
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn a_dynamic_element_or_another_variable() -> Result<()> {
    let body = "%0: *UniformConstant $Image = AccessChain @hundreds, %parity #[NonUniform]
        %1: *UniformConstant $Image = Select %is_high, @tens, %0
        %image: $Image = Load %1";
    computes(
        "capability SampledImageArrayNonUniformIndexing, ShaderNonUniform",
        &format!("{body}\n{FETCH}"),
        [100, 200, 10, 10],
    )
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn handles_are_copied_into_structs_and_arrays() -> Result<()> {
    let declarations = "type $Material = { weight: u32, pair: $Pair, image: $Image }
        var @materials: *Private [$Material; 2]
        var @copies: *Private [$Image; 3]";
    let fill = "CopyMemory @copies, @hundreds
        %0: *Private $Image = AccessChain @copies, 2u32
        %last: $Image = Load %0
        %tens: $Image = Load @tens
        %combined: $Pair = Load @thirties
        %sampler: Sampler = Load @repeat
        %assembled: $Pair = SampledImage %last, %sampler
        %1: $Material = CompositeConstruct 1u32, %combined, %last
        %2: $Material = CompositeConstruct 2u32, %assembled, %tens
        %3: [$Material; 2] = CompositeConstruct %1, %2
        Store @materials, %3";
    let image = "%4: *Private $Image = AccessChain @materials, %parity, 2u32\n%image: $Image = Load %4";
    computes(declarations, &format!("{fill}\n{image}\n{FETCH}"), [300, 10, 300, 10])?;
    let pair = "%4: *Private $Pair = AccessChain @materials, %parity, 1u32\n%pair: $Pair = Load %4";
    computes(declarations, &format!("{fill}\n{pair}\n{SAMPLE}"), [31, 300, 31, 300])
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn pointers_to_images_are_stored_and_compared() -> Result<()> {
    let body = "%0: [*UniformConstant $Image; 2] = CompositeConstruct @tens, @twenties
        Store @table, %0
        %1: *Private *UniformConstant $Image = AccessChain @table, %parity
        %2: *UniformConstant $Image = Load %1
        %is_tens: bool = PtrEqual %2, @tens
        %swaps: bool = LogicalAnd %is_tens, %is_high
        %3: *UniformConstant $Image = Select %swaps, @twenties, %2
        %image: $Image = Load %3";
    computes(
        "var @table: *Private [*UniformConstant $Image; 2]",
        &format!("{body}\n{FETCH}"),
        [10, 20, 20, 20],
    )
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn only_the_chosen_storage_image_is_written() -> Result<()> {
    let body = "%0: *UniformConstant $Storage = Select %is_odd, @left, @right
        %image: $Storage = Load %0
        %column: u32 = ShiftRightLogical %i, 1u32
        %at: u32x2 = CompositeConstruct %column, 0u32
        %old: u32x4 = ImageRead %image, %at
        %new: u32x4 = IAdd %old, %old
        ImageWrite %image, %at, %new
        ControlBarrier Workgroup, Workgroup, AcquireRelease|ImageMemory
        %left: $Storage = Load @left
        %texel: u32x4 = ImageRead %left, %at";
    computes("", body, [80, 80, 82, 82])
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn an_atomic_goes_to_the_chosen_image() -> Result<()> {
    let text = r#"entry_point GLCompute, @main, "main"
        execution_mode @main, LocalSize(1, 1, 1)
        type $Counters = Image<u32, Dim2D, 0, 0, 0, 2, R32ui>
        var @hits: *UniformConstant $Counters #[DescriptorSet(1), Binding(0)]
        var @misses: *UniformConstant $Counters #[DescriptorSet(1), Binding(1)]
        const @is_hit: bool = SpecConstantTrue
        fn @main() {
          %0: *UniformConstant $Counters = Select @is_hit, @hits, @misses
          %1: *Image u32 = ImageTexelPointer %0, i32x2(0, 0), 0u32
          %2: u32 = AtomicIIncrement %1, Device, None
          Return
        }"#;
    for words in legalized(text)? {
        let assembly = spirel_testkit::disassemble(&words)?;
        let pointers = ["%hits", "%misses"]
            .map(|it| assembly.lines().any(|line| line.contains("TexelPointer") && line.contains(it)));
        assert_eq!((pointers, assembly.matches("OpAtomicIIncrement").count()), ([true; 2], 2));
    }
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and a Vulkan device"]
fn neighbouring_fragments_sample_different_images() -> Result<()> {
    let text = r#"entry_point Fragment, @main, "main"
        execution_mode @main, OriginUpperLeft
        var @position: *Input f32x4 #[BuiltIn(FragCoord)]
        var @color: *Output u32x4 #[Location(0)]
        fn @main() {
          %position: f32x4 = Load @position
          %x: f32 = CompositeExtract %position, 0
          %is_left: bool = FOrdLessThan %x, 1f32
          %0: *UniformConstant $Image = Select %is_left, @tens, @twenties
          %image: $Image = Load %0
          %sampler: Sampler = Load @clamp
          %pair: $Pair = SampledImage %image, %sampler
          %xy: f32x2 = VectorShuffle %position, %position, 0, 1
          %at: f32x2 = VectorTimesScalar %xy, 0.5f32
          %texel: u32x4 = ImageSampleImplicitLod %pair, %at
          Store @color, %texel
          Return
        }"#;
    let cover = "#version 450\nvoid main() { gl_Position = vec4(gl_VertexIndex / 2 * 4 - 1, gl_VertexIndex % 2 * 4 - 1, 0, 1); }";
    let vertex = compile_glsl(cover, "vert", VULKAN)?;
    for fragment in legalized(text)? {
        let draw = Draw {
            vertex: (&vertex, "main"),
            fragment: &fragment,
            vertices: 3,
            size: [2, 1],
            texel: Texel::Uint,
        };
        assert_eq!(Device::shared()?.draw(&draw, &job())?.pixels, [[10; 4], [21; 4]].concat());
    }
    Ok(())
}
