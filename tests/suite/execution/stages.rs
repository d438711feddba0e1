//! Casts in the memory that stages other than compute have.

use anyhow::{Result, ensure};
use spirel_testkit::{Device, Draw, Job, Texel};

use super::{for_each_target, program};

/// Covers the target with one triangle. It writes its outputs through casts, partly from a helper.
const VERTEX: &str = r#"
    %vertex_index = OpVariable %Input_i32 Input
    %position = OpVariable %Output_f32x4 Output
    %sent = OpVariable %Output_u32x2 Output
    OpDecorate %vertex_index BuiltIn VertexIndex
    OpDecorate %position BuiltIn Position
    OpDecorate %sent Location 0
    OpEntryPoint Vertex %vertex "vertex" %vertex_index %position %sent
    %put = Fn %void %bytes:%Generic_u8 %at:%u32 %byte:%u8
        %cell = OpPtrAccessChain %Generic_u8 %bytes %at
        OpStore %cell %byte
    End
    %vertex = Fn %void
        %low_byte = OpBitcast %Input_u8 %vertex_index
        %corner = OpLoad %u8 %low_byte
        %right = OpIEqual %bool %corner %u8_1
        %bottom = OpIEqual %bool %corner %u8_2
        %x = OpSelect %f32 %right %f32_3 %f32_m1
        %y = OpSelect %f32 %bottom %f32_3 %f32_m1
        %xy = OpCompositeConstruct %array2_f32 %x %y
        %front = OpBitcast %Output_array2_f32 %position
        OpStore %front %xy
        %longs = OpBitcast %Output_u64 %position
        %back = OpPtrAccessChain %Output_u64 %longs %1
        OpStore %back %u64_0x3f80000000000000
        %whole = OpBitcast %Output_u64 %sent
        OpStore %whole %u64_0x8877665544332211
        %sent_bytes = OpBitcast %Generic_u8 %sent
        %changed = OpFunctionCall %void %put %sent_bytes %2 %u8_0xab
    End

    %received = OpVariable %Input_u32x2 Input
    %coordinate = OpVariable %Input_f32x4 Input
    %colour = OpVariable %Output_u32x4 Output
    OpDecorate %received Location 0
    OpDecorate %received Flat
    OpDecorate %coordinate BuiltIn FragCoord
    OpDecorate %colour Location 0
    OpEntryPoint Fragment %main "main" %received %coordinate %colour
    OpExecutionMode %main OriginUpperLeft
    %main = Fn %void
        %at_x = OpAccessChain %Input_f32 %coordinate %0
        %centre = OpLoad %f32 %at_x
        %column = OpConvertFToU %u32 %centre
"#;

/// Finishes the fragment shader above, and draws a row of four pixels.
fn draw(fragment: &str, expected: [[u32; 4]; 4]) -> Result<()> {
    for_each_target(&program(&[VERTEX, fragment].concat())?, |words| {
        let draw = Draw {
            vertex: (words, "vertex"),
            fragment: words,
            vertices: 3,
            size: [4, 1],
            texel: Texel::Uint,
        };
        let pixels = Device::shared()?.draw(&draw, &Job::default())?.pixels;
        ensure!(pixels == expected.as_flattened(), "got {pixels:x?}, want {expected:x?}");
        Ok(())
    })
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn inputs_and_outputs_are_bytes() -> Result<()> {
    let fragment = "
        OpStore %colour %null_u32x4
        %halves = OpBitcast %Input_u16 %received
        %half = OpPtrAccessChain %Input_u16 %halves %column
        %value = OpLoad %u16 %half
        %out_halves = OpBitcast %Output_u16 %colour
        %slot = OpPtrAccessChain %Output_u16 %out_halves %column
        OpStore %slot %value
        %alpha = OpAccessChain %Output_u32 %colour %3
        OpCopyMemorySized %alpha %coordinate %4
    End";
    let x = |column: f32| (column + 0.5).to_bits();
    let expected = [
        [0x2211, 0, 0, x(0.)],
        [0x44ab_0000, 0, 0, x(1.)],
        [0, 0x6655, 0, x(2.)],
        [0, 0x8877_0000, 0, x(3.)],
    ];
    draw(fragment, expected)
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn outputs_are_complete_at_every_exit() -> Result<()> {
    let fragment = "
        OpStore %colour %null_u32x4
        %colour_bytes = OpBitcast %Generic_u8 %colour
        %first = OpFunctionCall %void %put %colour_bytes %column %u8_1
        OpSwitch %column %late 1 %early 2 %killed
    %early = OpLabel
        OpReturn
    %killed = OpLabel
        OpKill
    %late = OpLabel
        %from_input = OpBitcast %Generic_u32 %received
        %from_output = OpBitcast %Generic_u32 %colour
        %leftmost = OpIEqual %bool %column %0
        %source = OpSelect %Generic_u32 %leftmost %from_input %from_output
        %word = OpLoad %u32 %source
        %green = OpAccessChain %Output_u32 %colour %1
        OpStore %green %word
    End";
    draw(fragment, [[1, 0x44ab_2211, 0, 0], [0x100, 0, 0, 0], [0; 4], [1 << 24, 1 << 24, 0, 0]])
}

/// Lavapipe is given no pipeline for these stages, so the validator is their judge.
fn legalizes(shorthand: &str) -> Result<()> {
    for_each_target(&program(shorthand)?, |_| Ok(()))
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn task_and_mesh_shaders_cast_their_payload_and_outputs() -> Result<()> {
    legalizes(
        r#"
        OpCapability MeshShadingEXT
        OpExtension "SPV_EXT_mesh_shader"
        OpEntryPoint TaskEXT %task "task" %invocation %payload
        OpEntryPoint MeshEXT %mesh "mesh" %invocation %payload %colours %triangles
        OpExecutionMode %task LocalSize 3 1 1
        OpExecutionMode %mesh LocalSize 3 1 1
        OpExecutionMode %mesh OutputVertices 3
        OpExecutionMode %mesh OutputPrimitivesEXT 1
        OpExecutionMode %mesh OutputTrianglesEXT
        %Payload = OpTypeStruct %f32 %u32x2
        %payload = OpVariable %TaskPayloadWorkgroupEXT_Payload TaskPayloadWorkgroupEXT
        %colours = OpVariable %Output_array3_f32x2 Output
        %triangles = OpVariable %Output_array1_u32x3 Output
        OpDecorate %colours Location 0
        OpDecorate %triangles BuiltIn PrimitiveTriangleIndicesEXT
        %task = Fn %void
            %i = Invocation
            %as_words = OpBitcast %Generic_u32 %payload
            %word = OpPtrAccessChain %Generic_u32 %as_words %i
            OpStore %word %i
            OpEmitMeshTasksEXT %1 %1 %1 %payload
        OpFunctionEnd
        %mesh = Fn %void
            %j = Invocation
            OpSetMeshOutputsEXT %3 %1
            %halves = OpBitcast %Generic_u16 %payload
            %half = OpPtrAccessChain %Generic_u16 %halves %j
            %narrow = OpLoad %u16 %half
            %wide = OpUConvert %u64 %narrow
            %longs = OpBitcast %Output_u64 %colours
            %long = OpPtrAccessChain %Output_u64 %longs %j
            OpStore %long %wide
            %indices = OpBitcast %Output_array3_u32 %triangles
            %corners = OpConstantComposite %array3_u32 %0 %1 %2
            OpStore %indices %corners
        End"#,
    )
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn ray_tracing_shaders_cast_their_payload_and_attributes() -> Result<()> {
    legalizes(
        r#"
        OpCapability RayTracingKHR
        OpExtension "SPV_KHR_ray_tracing"
        OpEntryPoint RayGenerationKHR %generate "generate" %scene %payload %output
        OpEntryPoint ClosestHitKHR %hit "hit" %incoming %weights %record
        %Scene = OpTypeAccelerationStructureKHR
        %scene = OpVariable %UniformConstant_Scene UniformConstant
        OpDecorate %scene DescriptorSet 1
        OpDecorate %scene Binding 0
        %Payload = OpTypeStruct %f32x3 %u32
        %payload = OpVariable %RayPayloadKHR_Payload RayPayloadKHR
        %incoming = OpVariable %IncomingRayPayloadKHR_Payload IncomingRayPayloadKHR
        %weights = OpVariable %HitAttributeKHR_f32x2 HitAttributeKHR
        %Record = OpTypeStruct %f32 %u32
        OpDecorate %Record Block
        OpMemberDecorate %Record 0 Offset 0
        OpMemberDecorate %Record 1 Offset 4
        %record = OpVariable %ShaderRecordBufferKHR_Record ShaderRecordBufferKHR
        %generate = Fn %void
            %vector = OpBitcast %Generic_u32x4 %payload
            OpStore %vector %null_u32x4
            %world = OpLoad %Scene %scene
            OpTraceRayKHR %world %0 %255 %0 %1 %0 %null_f32x3 %f32_0 %null_f32x3 %f32_9 %payload
            OpCopyMemorySized %output %payload %16
        End
        %hit = Fn %void
            %at_mode = OpAccessChain %Generic_u32 %incoming %1
            %mode = OpLoad %u32 %at_mode
            %plain = OpIEqual %bool %mode %0
            %a = OpBitcast %Generic_u8 %weights
            %b = OpBitcast %Generic_u8 %record
            %source = OpSelect %Generic_u8 %plain %a %b
            %from = OpPtrAccessChain %Generic_u8 %source %mode
            %byte = OpLoad %u8 %from
            %bytes = OpBitcast %Generic_u8 %incoming
            %to = OpPtrAccessChain %Generic_u8 %bytes %mode
            OpStore %to %byte
        End"#,
    )
}
