// Passes structs by value to functions that change them, or change the original while they read the copy.
// launch: groups=[1], size=[4], args=[zeros(12), noise(40)], routes=["clang22-O2-p32", "clang15-O0-p64"]
typedef struct { uint v[9]; uchar small; } Big;
__attribute__((noinline)) uint consume(Big big, uint i) { big.v[i] += big.small; return big.v[i] ^ big.v[8 - i]; }
__attribute__((noinline)) uint watch(Big copy, private Big *original, uint i) { original->v[i] = 0; return copy.v[i]; }
__attribute__((noinline)) uint look(Big big, uint i) { return big.v[2 * i]; }
kernel void k(global uint *out, Big big) {
    uint i = get_global_id(0);
    Big mine = big;
    out[3 * i] = consume(big, i) + consume(big, i);
    out[3 * i + 1] = watch(mine, &mine, i) + mine.v[i];
    out[3 * i + 2] = look(big, i);
}
