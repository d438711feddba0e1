#version 450
layout(triangles, invocations = 6) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in Vertex { vec3 normal; float weights[2]; } vertices[];
layout(location = 0, component = 1, xfb_buffer = 0, xfb_offset = 4) out vec2 shade;
layout(push_constant) uniform Push { layout(offset = 16) mat4 view; };

void main() {
    for (int i = 0; i < gl_in.length(); ++i) {
        gl_Layer = gl_InvocationID;
        gl_Position = view * gl_in[i].gl_Position;
        shade = vec2(vertices[i].normal.z, vertices[i].weights[i & 1]);
        EmitVertex();
    }
    EndPrimitive();
}
