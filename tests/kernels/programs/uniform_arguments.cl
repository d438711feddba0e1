// Takes more by value than push constants hold, with bytes, arrays, three lanes and a packed struct.
// launch: groups=[1], size=[4], args=[zeros(16), noise(1), noise(204), noise(16), noise(7), noise(8), noise(2)], routes=["clang22-O2-p64", "clang15-O0-p32"]
typedef struct { uint table[40]; uchar bytes[41]; short last; } Tables;
typedef struct __attribute__((packed)) { uchar a; uint b; ushort c; } Packed;
kernel void k(global uint *out, char c, Tables t, uint3 v, Packed p, ulong wide, uchar2 pair) {
    uint i = get_global_id(0);
    out[4 * i] = t.table[i * 13] + c;
    out[4 * i + 1] = t.bytes[i * 13 + 1] * t.last;
    out[4 * i + 2] = v.x ^ v.y ^ v.z ^ p.b ^ p.a ^ p.c;
    out[4 * i + 3] = (wide >> (9 * i)) + pair.y;
}
