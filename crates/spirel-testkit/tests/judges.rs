//! The judges accept what is right and reject what is wrong.

use anyhow::Result;
use spirel_testkit::*;

#[test]
#[ignore = "needs SPIRV-Tools and glslang"]
fn a_batch_blames_only_its_invalid_modules() -> Result<()> {
    let valid = compile_glsl("#version 450\nvoid main() {}", "comp", VULKAN)?;
    let invalid = assemble(&disassemble(&valid)?.replace("OpCapability Shader", ""), VULKAN)?;
    let modules: Vec<_> = (0..12).map(|index| if index == 1 { &invalid } else { &valid }).collect();
    let verdicts = validate_all(&modules, VULKAN)?;
    assert_eq!((0..12).filter(|&index| verdicts[index].is_err()).collect::<Vec<_>>(), [1]);
    assert!(validate_all(&[valid], "--no-such-flag")?[0].is_err());
    Ok(())
}

#[test]
#[ignore = "needs glslang and lavapipe"]
fn a_dispatch_sees_every_kind_of_resource() -> Result<()> {
    let source = "#version 450
        layout(constant_id = 3) const uint SPEC = 0;
        layout(push_constant) uniform Push { uint push; };
        layout(binding = 0) buffer Words { uint w[]; } words[2];
        layout(set = 2, binding = 1) uniform Uniform { uint u; };
        layout(binding = 2) uniform utexture2D sampled;
        layout(binding = 3) uniform sampler samplers[2];
        layout(binding = 4, rgba32ui) uniform uimage2D stored;
        void main() {
            words[1].w[0] += words[0].w.length() + SPEC + push + u;
            words[1].w[1] = textureLod(usampler2D(sampled, samplers[0]), vec2(1.25, 0), 0).x;
            words[1].w[2] = textureLod(usampler2D(sampled, samplers[1]), vec2(1.25, 0), 0).x;
            imageStore(stored, ivec2(0), imageLoad(stored, ivec2(0)).wzyx);
        }";
    let image = |binding, kind, size, data: &[u32]| Image {
        binding,
        kind,
        size,
        data: data.into(),
        texel: Texel::Uint,
        ..Image::default()
    };
    let job = Job {
        buffers: vec![
            Buffer::storage(0, [0, 0]),
            Buffer::storage(0, [10_000, 0, 0]).expecting([14_322, 5, 1]),
            Buffer { set: 2, ..Buffer::uniform(1, [4000]) },
        ],
        images: vec![
            image(2, ImageKind::Sampled, [2, 1], &[1, 2, 3, 4, 5, 6, 7, 8]),
            image(3, ImageKind::Sampler, [0, 0], &[]),
            Image { repeat: true, ..image(3, ImageKind::Sampler, [0, 0], &[]) },
            Image { expect: Some(vec![4, 3, 2, 1]), ..image(4, ImageKind::Storage, [1, 1], &[1, 2, 3, 4]) },
        ],
        push: vec![300],
        spec: [(3, 20)].into(),
        ..Job::default()
    };
    job.check(&Device::shared()?.time(&compile_glsl(source, "comp", VULKAN)?, &job, 3)?.0)
}

#[test]
#[ignore = "needs glslang and lavapipe"]
fn a_draw_fills_its_target() -> Result<()> {
    let vertex = "#version 450
        void main() { gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1); }";
    let fragment = "#version 450
        layout(location = 0) out uvec4 colour;
        void main() { colour = uvec4(gl_FragCoord.xy, 7, 9); }";
    let draw = Draw {
        vertex: (&compile_glsl(vertex, "vert", VULKAN)?, "main"),
        fragment: &compile_glsl(fragment, "frag", VULKAN)?,
        vertices: 3,
        size: [2, 1],
        texel: Texel::Uint,
    };
    assert_eq!(Device::shared()?.draw(&draw, &Job::default())?.pixels, [0, 0, 7, 9, 1, 0, 7, 9]);
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn shorthand_expands_to_a_whole_shader() -> Result<()> {
    let shorthand = "
        %narrow = Fn %u32 %x:%u32
            %byte = OpUConvert %u8 %x
            %next = OpIAdd %u8 %byte %u8_1
            %word = OpUConvert %u32 %next
        End %word
        %main = Fn %void
            %unused = OpVariable %Function_array2_f32x4 Function %null_array2_f32x4
            %i = Invocation
            %value = In %i
            %result = OpFunctionCall %u32 %narrow %value
            Out %i %result
        End";
    let words = assemble(&expand(shorthand), VULKAN)?;
    validate(&words, VULKAN)?;
    let buffers =
        vec![Buffer::storage(0, [0, 1, 255, 256]), Buffer::storage(1, [9; 4]).expecting([1, 2, 0, 1])];
    let job = Job { buffers, ..Job::default() };
    job.check(&Device::shared()?.dispatch(&words, &job)?)
}
