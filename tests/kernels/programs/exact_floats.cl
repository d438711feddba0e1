// Needs floats that are neither reordered nor contracted, and an fma that is fused.
// launch: groups=[1], size=[8], args=[floats(64, -1000, 1000), zeros(32)], routes=["clang22-O2-p64", "clang15-O0-p32"]
#pragma OPENCL FP_CONTRACT OFF
kernel void k(global const float *in, global float *out) {
    size_t i = get_global_id(0);
    float sum = 1e7f, lost = 0;
    for (int n = 0; n < 8; n++) {
        float term = in[8 * i + n] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    float x = in[i], y = in[i + 8], product = x * y;
    vstore4((float4)(sum, lost, fma(x, y, -product), fmod(product, x / 1024)), i, out);
}
