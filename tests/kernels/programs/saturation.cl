// Converts with saturation between integers, and from floats under each rounding mode.
// launch: groups=[1], size=[12], args=[words(12, first=[0, -1, 127, 128, 255, 256, -129, 65536, 2**31, 2**31 - 1]), floats(12, -300, 300, [nan, inf, -inf, 2.5, -2.5, 3.5, 2147483648.0, -3e9, 1e19, -0.4]), zeros(192)], routes=["clang15-O2-p64", "clang15-O0-p32"]
kernel void k(global const int *ints, global const float *floats, global int *out) {
    size_t i = get_global_id(0);
    int n = ints[i];
    float x = floats[i];
    out += 16 * i;
    out[0] = convert_char_sat(n), out[1] = convert_uchar_sat(n), out[2] = convert_short_sat((uint)n);
    out[3] = convert_ushort_sat((uint)n), out[4] = convert_uint_sat(n), out[5] = convert_int_sat((uint)n);
    out[6] = convert_int_sat((long)n * 3), out[7] = convert_ulong_sat(n) >> 20;
    if (isnan(x))
        x = 0.5f;
    out[8] = convert_int_sat(x), out[9] = convert_int_sat_rte(x), out[10] = convert_uint_sat_rtp(x);
    out[11] = convert_char_sat_rtn(x), out[12] = convert_long_sat(x) >> 32, out[13] = convert_ulong_sat(x) >> 32;
    out[14] = as_int(convert_uchar4_sat_rte((float4)(x, -x, x / 4, 300)));
    out[15] = convert_int_rtn(clamp(x, -1000.0f, 1000.0f));
}
