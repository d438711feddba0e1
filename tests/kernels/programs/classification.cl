// Classifies and orders floats that include NaNs, infinities and zeros of both signs.
// launch: groups=[1], size=[8], args=[floats(8, -2, 2, [nan, inf, -inf, 0.0, -0.0, 1.0]), zeros(32)], routes=["clang22-O2-p32", "clang15-O0-p64"]
kernel void k(global const float *in, global uint *out) {
    size_t i = get_global_id(0);
    float x = in[i], y = in[(i + 3) % 8];
    out[4 * i] = isfinite(x) | isinf(x) << 1 | isnan(x) << 2 | isnormal(x) << 3 | signbit(x) << 4
        | isordered(x, y) << 5 | isunordered(x, y) << 6 | islessgreater(x, y) << 7 | isnotequal(x, y) << 8;
    float4 v = (float4)(x, y, -x, 1);
    out[4 * i + 1] = as_uint(convert_char4(isfinite(v) + 2 * signbit(v.yxww) + 4 * isgreaterequal(v, v.wzyx)));
    out[4 * i + 2] = as_uint(fmax(x, 0.5f));
    out[4 * i + 3] = as_uint(fmin(0.5f, x) + 2);
}
