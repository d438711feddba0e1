#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Matrix { float m[]; };
layout(binding = 1) readonly buffer Vector { float v[]; };
layout(binding = 2) buffer Dots { float dots[]; };
layout(push_constant) uniform Arguments { uint n; float scale; };

void main() {
    uint id = gl_GlobalInvocationID.x, row = id * n;
    float sum = 0;
    for (uint i = 0; i < n; i++) sum += m[row + i] * v[i];
    for (uint i = 0; i < n; i++) m[row + i] = m[row + i] * scale + v[n - 1 - i];
    dots[id] = sum;
}
