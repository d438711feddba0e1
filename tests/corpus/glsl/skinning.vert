// flags: --target-env vulkan1.0 -g
#version 450
// SPIR-V 1.0: BufferBlock, OpLine, source text, and an interface that lists only inputs and outputs.

layout(location = 0) in vec3 position;
layout(location = 1) in uvec4 joints;
layout(location = 2) in vec4 weights;
layout(location = 3) in mat2x3 tangents;

layout(location = 0) out Varyings {
    vec3 world;
    flat uint joint;
    noperspective vec2 screen[2];
} varyings;
invariant gl_Position;
out float gl_ClipDistance[2];

layout(binding = 0) uniform Camera {
    layout(row_major) mat4 view;
    mat4 projection;
    vec4 planes[2];
} camera;
layout(binding = 1) readonly buffer Skeleton { mat4x3 bones[]; };
layout(set = 3, binding = 7) uniform Unused { float never_read; };

void main() {
    vec3 world = vec3(0);
    for (int i = 0; i < 4; ++i) {
        world += weights[i] * (bones[min(joints[i], uint(bones.length()) - 1)] * vec4(position, 1));
    }
    varyings.world = world + tangents[1];
    varyings.joint = joints.x;
    gl_Position = camera.projection * camera.view * vec4(world, 1);
    varyings.screen[joints.y & 1] = gl_Position.xy + camera.view[2].zw;
    for (int i = 0; i < 2; ++i) gl_ClipDistance[i] = dot(camera.planes[i], vec4(world, 1));
}
