// flags: --target-env vulkan1.1
#version 450
// Instructions that need a typed pointer, and relaxed precision.

layout(location = 0) in vec4 plain;
layout(location = 1) in Block { vec2 first; vec3 rest[2]; } block;
layout(location = 4) centroid in mediump float level;
layout(location = 0) out mediump vec4 colour;
layout(depth_greater) out float gl_FragDepth;

void main() {
    colour = interpolateAtCentroid(plain);
    colour.xy += interpolateAtSample(block.first, gl_SampleID);
    colour.xyz += interpolateAtOffset(block.rest[1], vec2(0.25));
    colour.w = interpolateAtCentroid(plain.z) + dFdx(level);
    if (colour.w > 1) discard;
    gl_FragDepth = gl_FragCoord.z + level;
    gl_SampleMask[0] = gl_SampleMaskIn[0];
}
