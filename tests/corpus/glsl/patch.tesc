#version 450
layout(vertices = 3) out;
layout(location = 0) in vec2 uv_in[];
layout(location = 0) out vec2 uv_out[];
layout(location = 1) patch out vec4 centre;

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    uv_out[gl_InvocationID] = uv_in[gl_InvocationID];
    barrier();
    if (gl_InvocationID == 0) {
        centre = (gl_out[0].gl_Position + gl_out[1].gl_Position + gl_out[2].gl_Position) / 3;
        for (int i = 0; i < 3; ++i) gl_TessLevelOuter[i] = length(uv_out[i]) * 8;
        gl_TessLevelInner[0] = 4;
    }
}
