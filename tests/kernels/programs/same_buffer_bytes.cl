// Takes one buffer three times, and mixes byte stores, vectors, overlapping moves and an atomic in it.
// launch: groups=[1], size=[4], args=[words(64), same_as(0), same_as(0), zeros(16), value("<I", 5)], routes=["clang22-O2-p64"]
kernel void k(global uchar *to, global const uchar *from, global uint4 *vectors, global uint *out, uint count) {
    size_t i = get_global_id(0);
    to += 64 * i, from += 64 * i, vectors += 4 * i, out += 4 * i;
    to[0] = 1;
    for (int n = 1; n < 4; n++)
        to[n] = from[n - 1] + 1;
    out[0] = vectors[0].x;
    vectors[1].y = 77;
    out[1] = from[20];
    __builtin_memmove(to + 8, from + 4, 12);
    out[2] = vectors[0].w;
    for (uint n = 0; n < count; n++)
        to[33 + n] = from[32 + n];
    atomic_add((global uint *)(to + 60), 3);
    out[3] = vectors[3].w;
}
