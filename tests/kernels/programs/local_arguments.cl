// Scans through two local arguments of different types, one also read as bytes.
// launch: groups=[2], size=[8], args=[words(16, 1000), local(64), zeros(32), local(32), value("<I", 3)], routes=["clang22-O2-p64", "clang15-O0-p32"]
kernel void k(global const uint *in, local uint2 *pairs, global uint *out, local uint *words, uint shift) {
    size_t i = get_local_id(0), n = get_local_size(0), g = get_global_id(0);
    pairs[i] = (uint2)(in[g], 1);
    words[i] = in[g] * 0x01030507u;
    for (size_t step = 1; step < n; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint2 left = i >= step ? pairs[i - step] : (uint2)0;
        barrier(CLK_LOCAL_MEM_FENCE);
        pairs[i] += left;
    }
    out[2 * g] = pairs[i].x * pairs[i].y;
    out[2 * g + 1] = ((local uchar *)words)[(i * 5 + shift) % (4 * n)];
}
