//! Images, samplers and elements of descriptor arrays, chosen at run time.

use anyhow::Result;
use spirel_testkit::{Buffer, Image, ImageKind, Job, Texel};

use super::{job, run};

/// Three images of two texels, of which the last two form an array, and two samplers.
const RESOURCES: &str = "
    %Texture = OpTypeImage %u32 2D 0 0 0 1 Unknown
    %Sampler = OpTypeSampler
    %Combined = OpTypeSampledImage %Texture
    %single = OpVariable %UniformConstant_Texture UniformConstant
    %pair = OpVariable %UniformConstant_array2_Texture UniformConstant
    %clamping = OpVariable %UniformConstant_Sampler UniformConstant
    %repeating = OpVariable %UniformConstant_Sampler UniformConstant
    OpDecorate %single DescriptorSet 1
    OpDecorate %single Binding 0
    OpDecorate %pair DescriptorSet 1
    OpDecorate %pair Binding 1
    OpDecorate %clamping DescriptorSet 1
    OpDecorate %clamping Binding 2
    OpDecorate %repeating DescriptorSet 1
    OpDecorate %repeating Binding 3
    %past_the_edge = OpConstantComposite %f32x2 %beyond %f32_0
    %sample = Fn %u32 %image:%Texture %sampler:%Sampler
        %combined = OpSampledImage %Combined %image %sampler
        %texel = OpImageSampleExplicitLod %u32x4 %combined %past_the_edge Lod %f32_0
        %red = OpCompositeExtract %u32 %texel 0
    End %red
";

fn image(binding: u32, kind: ImageKind, reds: [u32; 2]) -> Image {
    let data = reds.iter().flat_map(|&red| [red, 0, 0, 0]).collect();
    Image { set: 1, binding, kind, texel: Texel::Uint, size: [2, 1], data, ..Image::default() }
}

/// Image `n` gives `10 * n + 1` when repeated and `10 * n + 2` when clamped.
fn sample(main: &str, input: [u32; 4], output: [u32; 4]) -> Result<()> {
    let sampler =
        |binding, repeat| Image { set: 1, binding, kind: ImageKind::Sampler, repeat, ..Image::default() };
    let images = vec![
        image(0, ImageKind::Sampled, [1, 2]),
        image(1, ImageKind::Sampled, [11, 12]),
        image(1, ImageKind::Sampled, [21, 22]),
        sampler(2, false),
        sampler(3, true),
    ];
    run(&["%beyond = OpConstant %f32 1.25", RESOURCES, main].concat(), &Job { images, ..job(&input, output) })
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn selects_of_images_and_samplers() -> Result<()> {
    let main = "
        %main = Fn %void
            %i = Invocation
            %low = OpULessThan %bool %i %2
            %wanted = In %i
            %repeat = OpINotEqual %bool %wanted %0
            %first = OpLoad %Texture %single
            %at_last = OpAccessChain %UniformConstant_Texture %pair %1
            %last = OpLoad %Texture %at_last
            %chosen = OpSelect %Texture %low %first %last
            %at_sampler = OpSelect %UniformConstant_Sampler %repeat %repeating %clamping
            %filter = OpLoad %Sampler %at_sampler
            %result = OpFunctionCall %u32 %sample %chosen %filter
            Out %i %result
        End";
    sample(main, [0, 1, 1, 0], [2, 1, 21, 22])
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn images_are_returned_and_swapped_in_a_loop() -> Result<()> {
    let main = "
        %pick = Fn %Texture %n:%u32
            %is_single = OpIEqual %bool %n %0
            OpBranchConditional %is_single %alone %element
        %alone = OpLabel
            %only = OpLoad %Texture %single
            OpReturnValue %only
        %element = OpLabel
            %at = OpAccessChain %UniformConstant_Texture %pair %0
            %listed = OpLoad %Texture %at
        End %listed
        %main = Fn %void
            %i = Invocation
            %swaps = In %i
            %first = OpFunctionCall %Texture %pick %i
            %at_last = OpAccessChain %UniformConstant_Texture %pair %1
            %second = OpLoad %Texture %at_last
            OpBranch %loop
        %loop = OpLabel
            %front = OpPhi %Texture %first %main_entry %back %loop
            %back = OpPhi %Texture %second %main_entry %front %loop
            %done = OpPhi %u32 %0 %main_entry %next %loop
            %next = OpIAdd %u32 %done %1
            %again = OpULessThan %bool %done %swaps
            OpBranchConditional %again %loop %after
        %after = OpLabel
            %filter = OpLoad %Sampler %clamping
            %result = OpFunctionCall %u32 %sample %front %filter
            Out %i %result
        End";
    sample(main, [2, 0, 1, 3], [2, 12, 22, 22])
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_local_holds_an_image() -> Result<()> {
    let main = "
        %main = Fn %void
            %held = OpVariable %Function_Texture Function
            %i = Invocation
            OpCopyMemory %held %single
            %wanted = In %i
            %change = OpINotEqual %bool %wanted %0
            OpBranchConditional %change %replace %use
        %replace = OpLabel
            %at = OpAccessChain %UniformConstant_Texture %pair %0
            %other = OpLoad %Texture %at
            OpStore %held %other
            OpBranch %use
        %use = OpLabel
            %chosen = OpLoad %Texture %held
            %filter = OpLoad %Sampler %repeating
            %result = OpFunctionCall %u32 %sample %chosen %filter
            Out %i %result
        End";
    sample(main, [0, 1, 0, 1], [1, 11, 1, 11])
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn a_write_goes_to_the_chosen_storage_image() -> Result<()> {
    let source = "
        %Canvas = OpTypeImage %u32 2D 0 0 0 2 Rgba32ui
        %left = OpVariable %UniformConstant_Canvas UniformConstant
        %right = OpVariable %UniformConstant_Canvas UniformConstant
        OpDecorate %left DescriptorSet 1
        OpDecorate %left Binding 0
        OpDecorate %right DescriptorSet 1
        OpDecorate %right Binding 1
        %main = Fn %void
            %i = Invocation
            %low = OpULessThan %bool %i %2
            %at = OpSelect %UniformConstant_Canvas %low %right %left
            %canvas = OpLoad %Canvas %at
            %x = OpUMod %u32 %i %2
            %place = OpCompositeConstruct %u32x2 %x %0
            %texel = OpCompositeConstruct %u32x4 %i %0 %0 %0
            OpImageWrite %canvas %place %texel
        End";
    let canvas = |binding, reds| Image {
        expect: Some(image(binding, ImageKind::Storage, reds).data),
        ..image(binding, ImageKind::Storage, [9, 9])
    };
    run(source, &Job { images: vec![canvas(0, [2, 3]), canvas(1, [0, 1])], ..Job::default() })
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn pointers_into_a_descriptor_array_remember_their_element() -> Result<()> {
    let source = "
        %buffers = OpVariable %StorageBuffer_array3_Words StorageBuffer
        OpDecorate %buffers DescriptorSet 1
        OpDecorate %buffers Binding 0
        %main = Fn %void
            %table = OpVariable %Function_array4_StorageBuffer_u32 Function
            %i = Invocation
            %uniform_index = In %4
            %a = OpAccessChain %StorageBuffer_u32 %buffers %0 %0 %1
            %b = OpAccessChain %StorageBuffer_u32 %buffers %uniform_index %0 %0
            %c = OpAccessChain %StorageBuffer_u32 %buffers %1 %0 %1
            %d = OpAccessChain %StorageBuffer_u32 %input %0 %4
            %all = OpCompositeConstruct %array4_StorageBuffer_u32 %a %b %c %d
            OpStore %table %all
            %choice = In %i
            %slot = OpAccessChain %Function_StorageBuffer_u32 %table %choice
            %pointer = OpLoad %StorageBuffer_u32 %slot
            %value = OpLoad %u32 %pointer
            %same = OpPtrEqual %bool %pointer %a
            %bonus = OpSelect %u32 %same %1000 %0
            %result = OpIAdd %u32 %value %bonus
            Out %i %result
        End";
    let mut job = job(&[3, 2, 1, 0, 2], [2, 21, 30, 1011]);
    job.buffers
        .extend([[10, 11], [20, 21], [30, 31]].map(|data| Buffer { set: 1, ..Buffer::storage(0, data) }));
    run(source, &job)
}
