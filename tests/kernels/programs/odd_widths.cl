// Makes LLVM use integers of odd widths: narrow switches, sums in closed form and three-byte casts.
// launch: groups=[1], size=[8], args=[words(8), zeros(32)], routes=["clang22-O2-p64", "clang15-O0-p32"]
kernel void k(global const uint *in, global uint *out) {
    size_t i = get_global_id(0);
    uint x = in[i], sum = 0;
    switch (x & 7) {
    case 0: out[4 * i] = x / 3; break;
    case 1: out[4 * i + 1] = 5; break;
    case 4: out[4 * i] = x * x; break;
    case 6: out[4 * i] = in[x >> 29]; break;
    case 7: out[4 * i] = ~x; break;
    }
    for (uint n = 0; n < (x >> 22); n++)
        sum += n * n + 3 * n;
    out[4 * i + 2] = sum;
    out[4 * i + 3] = (int)(x << 8) >> 13;
}
