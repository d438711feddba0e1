// Computes on 8- and 16-lane vectors: swizzles, comparisons, selects, casts and run-time lanes.
// launch: groups=[1], size=[4], args=[words(64), floats(32, -8, 8), zeros(64), zeros(32)], routes=["clang22-O2-p64", "clang15-O0-p32"]
kernel void k(global const int16 *in, global const float8 *f, global int16 *out, global float8 *g) {
    size_t i = get_global_id(0);
    int16 v = in[i], w = v.sfedcba9876543210 >> 3;
    uchar16 bytes = as_uchar16(v.s048c);
    int16 r = v < w ? v ^ w : convert_int16(bytes.s1032547698badcfe);
    r.s26 += as_int2(bytes.hi);
    r.even -= (int8)(v.lo.lo, w.s01, v.sf, w.s9);
    for (int n = 0; n < (v.s0 & 3); n++)
        r += r.s123456789abcdef0 & 255;
    r[v.s1 & 15] = w[v.s2 & 15];
    out[i] = max(r, -w);
    float8 x = f[i];
    g[i] = select(floor(x) * 2.0f, fmin(x, x.s76543210), isless(x, (float8)0.5f));
}
