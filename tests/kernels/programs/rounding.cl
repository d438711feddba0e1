// Converts integers and doubles to floats under each rounding mode.
// launch: groups=[1], size=[8], args=[words(16, first=[0, 0, 2**24 + 1, 0, -2**24 - 3, -1, 2**31 - 1, 2**30]), doubles(8, -1e6, 1e6, [0.1, -0.1, 1.0, 1e-20]), zeros(96)], routes=["clang22-O2-p64", "clang15-O0-p32"]
kernel void k(global const long *longs, global const double *doubles, global float *out) {
    size_t i = get_global_id(0);
    long n = longs[i];
    double x = doubles[i];
    out += 12 * i;
    out[0] = convert_float_rtz((int)n), out[1] = convert_float_rtp((int)n), out[2] = convert_float_rtn((int)n);
    out[3] = convert_float_rte((uint)n), out[4] = convert_float_rtz((uint)n), out[5] = convert_float_rte(n);
    out[6] = convert_float_rtp((uint)n), out[7] = convert_float_rte((ulong)n);
    out[8] = convert_float_rtz(x), out[9] = convert_float_rtp(x), out[10] = convert_float_rtn(x);
    out[11] = x - (float)x;
}
