// Uses every atomic of OpenCL 1.2 on global and local memory, signed and unsigned, across work-groups.
// launch: groups=[4], size=[8], args=[words(32), words(16, first=[0, 0, 0, 0, 0, 0, -1, 0, -1, 0, 0, 0, 0, 0, 0, 0]), zeros(4)], routes=["clang22-O2-p32", "clang15-O0-p64"]
kernel void k(global const int *in, global int *s, global uint *groups) {
    local uint least, count;
    global uint *u = (global uint *)s;
    int x = in[get_global_id(0)];
    if (get_local_id(0) == 0)
        least = ~0u, count = 100;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(s, x), atomic_sub(s + 1, x), atomic_inc(s + 2), atomic_dec(u + 3);
    atomic_min(s + 4, x), atomic_max(s + 5, x), atomic_min(u + 6, (uint)x), atomic_max(u + 7, (uint)x);
    atomic_and(s + 8, x | 0x0ff0), atomic_or(s + 9, x & 0x1111), atomic_xor(s + 10, x);
    atomic_xchg(s + 11, 5), atomic_xchg((global float *)s + 12, 1.5f), atomic_cmpxchg(s + 13, 0, 9);
    atomic_min(&least, (uint)x), atomic_dec(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        groups[get_group_id(0)] = least + count;
}
