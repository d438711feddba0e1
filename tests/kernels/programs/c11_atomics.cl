// Uses the atomics of OpenCL 2.0 with explicit orders and scopes, a flag and a fence.
// launch: groups=[2], size=[8], std="CL2.0", args=[words(16, 1000), zeros(8), zeros(16)], routes=["clang22-O2-p64", "clang15-O0-p32"]
kernel void k(global const uint *in, global atomic_uint *a, global uint *own) {
    size_t i = get_global_id(0);
    atomic_fetch_add_explicit(a, in[i], memory_order_relaxed, memory_scope_device);
    atomic_fetch_max_explicit(a + 1, in[i], memory_order_acq_rel, memory_scope_device);
    atomic_fetch_min_explicit((global atomic_int *)a + 2, -(int)in[i], memory_order_release, memory_scope_device);
    uint seen = atomic_load_explicit(a + 3, memory_order_acquire, memory_scope_device);
    while (!atomic_compare_exchange_strong_explicit(
        a + 3, &seen, seen + 3, memory_order_acq_rel, memory_order_relaxed, memory_scope_device)) {}
    if (!atomic_flag_test_and_set_explicit((global atomic_flag *)a + 4, memory_order_acquire, memory_scope_device))
        atomic_fetch_or_explicit(a + 5, 64, memory_order_relaxed, memory_scope_device);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    atomic_store_explicit((global atomic_uint *)own + i, in[i] + 1, memory_order_release, memory_scope_work_group);
}
