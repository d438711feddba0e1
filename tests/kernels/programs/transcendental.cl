// Calls the math library on vectors, with results through pointers to private, local and global memory.
// launch: groups=[1], size=[4], args=[floats(16, 0.2, 9), zeros(128, tolerance=1e-5), zeros(16)], routes=["clang22-O2-p32", "clang15-O0-p64"]
kernel void k(global const float4 *in, global float4 *out, global int4 *exponents) {
    local float4 wholes[4];
    size_t i = get_global_id(0);
    float4 x = in[i], cosine;
    out += 8 * i;
    out[0] = sincos(x * 1000, &cosine), out[1] = cosine;
    out[2] = pow(-x, (float4)(2, 3, -1, 0)) * cbrt(x);
    out[3] = atan2(x, -x.yzwx) + log1p(x) + erf(x / 4);
    out[4] = modf(x, &wholes[i]) + 2 * wholes[i];
    out[5] = ldexp(frexp(x, exponents + i), (int4)3);
    out[6] = (float4)(normalize(cross(x.xyz, x.wzy + 20)), distance(x, x.wzyx) + dot(x, x));
    out[7] = mix(tanh(x), exp(x), 0.25f) + smoothstep(1.0f, 5.0f, x) + step(3.0f, x);
}
