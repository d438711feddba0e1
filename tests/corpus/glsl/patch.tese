// flags: --target-env vulkan1.1
#version 450
layout(triangles, fractional_odd_spacing, cw) in;
layout(location = 0) in vec2 uv[];
layout(location = 1) patch in vec4 centre;
layout(binding = 0) uniform sampler2D heights;

void main() {
    precise vec4 position = centre;
    vec2 at = vec2(0);
    for (int i = 0; i < 3; ++i) {
        position += gl_TessCoord[i] * gl_in[i].gl_Position;
        at += gl_TessCoord[i] * uv[i];
    }
    gl_Position = position + textureLod(heights, at, 0);
}
