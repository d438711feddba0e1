// Keeps wide vectors in structs: in a buffer, in a local array, in a table and as an argument.
// launch: groups=[1], size=[4], args=[words(96), zeros(96), noise(96), noise(32)], routes=["clang22-O2-p32", "clang15-O0-p64"]
typedef struct { uchar tag; uint8 lanes; ushort tail; } Row;
constant Row defaults[2] = {{1, (uint8)(1, 2, 3, 4, 5, 6, 7, 8), 9}, {2, (uint8)(70), 11}};
__attribute__((noinline)) uint8 turn(uint8 v, uint by) { return v.s12345670 + by; }
kernel void k(global const Row *in, global Row *out, Row extra, uint8 bias) {
    size_t i = get_global_id(0);
    Row rows[3] = {in[i], defaults[i & 1], extra};
    Row pick = rows[in[i].tag % 3];
    out[i].tag = pick.tag + rows[2].tag;
    out[i].lanes = turn(pick.lanes, rows[(i + 1) % 3].tail) ^ bias;
    out[i].tail = pick.tail;
}
