// Computes in double precision, and keeps the bits that two correct libraries must share.
// launch: groups=[1], size=[4], args=[doubles(8, 0.1, 20), zeros(32, tolerance=1e-6), value("<d", 1e-9)], routes=["clang22-O2-p32", "clang15-O0-p64"]
kernel void k(global const double2 *in, global float *out, double tiny) {
    size_t i = get_global_id(0);
    double x = in[i].x, y = in[i].y;
    out += 8 * i;
    out[0] = (exp(x + tiny) - exp(x)) / tiny > exp(x) * 0.999;
    out[1] = log(1 + x * 1e-7), out[2] = sin(x * 1e9), out[3] = pow(x, y / 4), out[4] = acos(x / 21);
    out[5] = fma(x, y, -(x * y)) * 1e16, out[6] = hypot(x, y) + sqrt(x), out[7] = round(x * y) + copysign(y, -x);
}
