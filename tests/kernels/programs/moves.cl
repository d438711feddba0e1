// Shifts arrays by one in both directions, which LLVM turns into copies between ranges that overlap.
// launch: groups=[1], size=[4], args=[words(48), zeros(4)], routes=["clang22-O2-p32", "clang22-O0-p64"]
__attribute__((noinline)) void shift_up(global uint *p) { for (int n = 5; n > 0; n--) p[n] = p[n - 1]; }
kernel void k(global uint *data, global uint *out) {
    size_t i = get_global_id(0);
    global uint *mine = data + 12 * i;
    uchar window[11];
    for (int n = 0; n < 11; n++)
        window[n] = mine[n];
    for (uint round = 0; round < i; round++) {
        __builtin_memmove(window + 1, window, 10);
        __builtin_memmove(mine + 6, mine + 7, 20);
        shift_up(mine);
    }
    out[i] = window[mine[0] % 11] + 256 * window[10];
}
