// Work-items exchange values through a global buffer across a barrier, with fences beside it.
// launch: groups=[2], size=[8], args=[words(16), zeros(16)], routes=["clang22-O2-p32", "clang15-O0-p64"]
kernel void k(global uint *data, global uint *out) {
    size_t i = get_global_id(0);
    data[i] = data[i] * 3 + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = data[i ^ 7];
}
