// Divides negative numbers of every width, and counts bits of narrow and wide ones.
// launch: groups=[1], size=[8], args=[words(16), zeros(64)], routes=["clang22-O2-p32", "clang15-O0-p64"]
kernel void k(global const long *in, global int *out) {
    size_t i = get_global_id(0);
    long a = in[i], b = in[7 - i] >> 40 | 1;
    out += 8 * i;
    out[0] = (int)a % (int)b, out[1] = a % b, out[2] = (short)a % (char)b;
    out[3] = as_int((char4)(a, a >> 8, a >> 16, -7) % (char4)(3, -5, 7, -2));
    out[4] = popcount(a) + 100 * popcount((uchar)a) + 10000 * clz((ushort)(a >> 55));
    out[5] = mul_hi(a, b << 30) >> 20;
    out[6] = rotate((ulong)a, (ulong)i * 16) >> 20;
    out[7] = upsample((char)a, (uchar)b) + hadd((short)a, (short)b) + abs_diff((char)a, (char)b);
}
