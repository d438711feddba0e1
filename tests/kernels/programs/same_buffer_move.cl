// Takes one buffer twice, and moves overlapping bytes of a run-time length each way between the two.
// launch: groups=[1], size=[2], args=[words(64), same_as(0), value("<I", 21)], routes=["clang22-O2-p64", "clang22-O0-p32", "clang15-O2-p64"]
kernel void k(global uchar *first, global uchar *second, uint count) {
    size_t i = get_global_id(0);
    first += 128 * i, second += 128 * i;
    __builtin_memmove(first + 3, second + 1, count);
    __builtin_memmove(first + 32, second + 37, count);
    __builtin_memmove(second + 67, first + 64, count);
    __builtin_memmove(second + 96, first + 98, count);
}
