// Two kernels declare different work-group sizes and share a function that reads the size.
// launch: groups=[2, 1], size=[3, 2], args=[zeros(12)], routes=["clang22-O2-p64", "clang15-O0-p32"]
__attribute__((noinline)) uint describe(void) { return get_local_size(0) * 100 + get_global_size(1); }
kernel __attribute__((reqd_work_group_size(8, 1, 1))) void other(global uint *out) { out[0] = describe(); }
kernel __attribute__((reqd_work_group_size(3, 2, 1))) void k(global uint *out) {
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = describe() + 1000 * get_local_id(1);
}
