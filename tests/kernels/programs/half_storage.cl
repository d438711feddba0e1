// Loads and stores halves without half arithmetic, under each rounding mode and at odd positions.
// launch: groups=[1], size=[6], args=[floats(24, -70000, 70000, [0.0, -0.0, 1e-7, 6e-5, 65519.0, 65520.0, inf, -1e9, 1.00048828125, 1.00146484375, -3e-8, 0.333]), zeros(48), zeros(48)], routes=["clang22-O2-p64", "clang15-O0-p32"]
kernel void k(global const float4 *in, global half *halves, global float *out) {
    size_t i = get_global_id(0);
    float4 v = in[i];
    global half *mine = halves + 16 * i;
    vstore_half(v.x, 0, mine), vstore_half_rtz(v.y, 1, mine), vstore_half_rtp(v.z, 2, mine);
    vstore_half3(v.yzw, 1, mine), vstore_half2_rtn(v.zw, 3, mine);
    vstorea_half3(v.xyz, 2, mine), vstorea_half4_rtz(v, 3, mine);
    vstore3(vload_half3(1, mine), 0, out + 8 * i);
    out[8 * i + 3] = vload_half(2, mine);
    vstore4(vloada_half4(3, mine), 1, out + 8 * i);
}
