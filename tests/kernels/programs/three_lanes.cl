// Moves three-lane vectors, which take the room of four, through buffers, arrays and unions.
// launch: groups=[1], size=[4], args=[words(16), words(12), zeros(12), noise(4)], routes=["clang15-O2-p64", "clang15-O0-p32"]
typedef union { uchar3 bytes; ushort2 halves; uint word; } Pun;
kernel void k(global const uint3 *in, global const uint *packed, global uint *out, uchar3 salt) {
    size_t i = get_global_id(0);
    uint3 rows[3] = {in[i], vload3(i, packed), convert_uint3(salt)};
    Pun pun = {.word = packed[i]};
    rows[i % 3].zx += convert_uint2(pun.halves);
    vstore3(rows[0] + rows[1].yzx * rows[2] + convert_uint3(pun.bytes), i, out);
}
