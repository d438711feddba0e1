#version 450
// Specialization constants, their expressions, arrays that they size, and the WorkgroupSize constant.

layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int COUNT = 4;
layout(constant_id = 2) const bool TWICE = true;
layout(constant_id = 3) const float SCALE = -0.0;
layout(constant_id = 9) const double NEVER_READ = 1.5;
const int LENGTH = TWICE ? COUNT * 2 : COUNT + 1;
const ivec2 PAIR = ivec2(COUNT, LENGTH).yx;

struct Row { uint cells[LENGTH]; uint sum; };
shared Row rows[gl_WorkGroupSize.x];
shared float grid[COUNT][LENGTH];
layout(binding = 0) buffer Out { uint total; float scaled[COUNT]; };

void main() {
    uint x = gl_LocalInvocationID.x;
    uint local[COUNT];
    for (int i = 0; i < COUNT; ++i) local[i] = rows[x].cells[i + 1];
    rows[x].sum = local[PAIR.y - 1];
    rows[0].cells[0] = local[0];
    grid[x][0] = SCALE;
    barrier();
    scaled[x] = grid[1][x];
    atomicAdd(total, rows[0].sum);
}
