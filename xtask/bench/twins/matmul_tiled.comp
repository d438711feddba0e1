#version 450
layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) buffer C { float c[]; };
layout(push_constant) uniform Arguments { uint n; };
shared float ta[4][4], tb[4][4];

void main() {
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    uint col = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y;
    float acc = 0;
    for (uint t = 0; t < n; t += 4) {
        ta[y][x] = a[row * n + t + x];
        tb[y][x] = b[(t + y) * n + col];
        barrier();
        for (int i = 0; i < 4; i++) acc += ta[y][i] * tb[i][x];
        barrier();
    }
    c[row * n + col] = acc;
}
