// Changes program-scope variables, and reads one that is not constant but never changes.
// launch: groups=[1], size=[4], std="CL2.0", args=[zeros(8)], routes=["clang22-O2-p32", "clang15-O0-p64"]
global uint counter = 40;
global struct { uchar flag; ushort steps[4]; ulong wide; } state = {7, {1, 2, 3, 4}, 1ul << 40};
global uint zeroed[4];
global int table[4] = {5, -6, 7, -8};
kernel void k(global uint *out) {
    size_t i = get_global_id(0);
    atomic_add(&counter, 1);
    state.steps[i] += state.flag;
    zeroed[i] += 2;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[2 * i] = counter + state.steps[3 - i] + (state.wide >> 32);
    out[2 * i + 1] = table[i] * zeroed[i ^ 1];
}
