#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer Bytes { uint bytes[]; };
layout(binding = 1) buffer Bins { uint bins[]; };
layout(push_constant) uniform Arguments { uint n; };
shared uint mine[8];

void main() {
    uint lid = gl_LocalInvocationID.x;
    mine[lid] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < n; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        atomicAdd(mine[bitfieldExtract(bytes[i / 4], int(i % 4 * 8), 8) >> 5], 1);
    }
    barrier();
    atomicAdd(bins[lid], mine[lid]);
}
