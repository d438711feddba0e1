// Asks generic pointers for their address space, and shuffles vectors by masks in memory.
// launch: groups=[1], size=[4], std="CL2.0", args=[words(16), zeros(32)], routes=["clang22-O2-p32", "clang15-O0-p64"]
kernel void k(global uint4 *in, global uint4 *out) {
    local uint shared[4];
    size_t i = get_global_id(0);
    shared[i] = 6;
    uint4 v = in[i];
    out[2 * i] = shuffle2(v, v * 3, in[3 - i]) + shuffle((uint8)(v, ~v), v);
    out[2 * i + 1] = (uint4)(to_global((generic uint4 *)in + i)->y, to_local((generic uint *)(shared + i)) != 0,
                             *to_local((generic uint *)(shared + i)), 0);
}
