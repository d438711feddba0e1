// Takes one buffer twice, under different types, and reads back through one what it wrote through the other.
// launch: groups=[1], size=[4], args=[words(16, 1000), same_as(0), zeros(8)], routes=["clang22-O2-p32", "clang15-O0-p64"]
kernel void k(global uint *words, global const uchar *bytes, global uint *restrict out) {
    size_t i = get_global_id(0);
    uint before = bytes[16 * i];
    words[4 * i] += 77;
    out[2 * i] = bytes[16 * i] - before;
    for (int n = 1; n < 4; n++)
        words[4 * i + n] = bytes[16 * i + 4 * (n - 1)] * 3;
    out[2 * i + 1] = bytes[16 * i + 12];
}
