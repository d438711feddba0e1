// Copies between global and local memory for the whole work-group, with and without strides.
// launch: groups=[2], size=[4], args=[words(48), zeros(48), words(16)], routes=["clang15-O2-p64", "clang15-O0-p32"]
kernel void k(global const uint2 *in, global uint2 *out, global uchar *bytes) {
    local uint2 tile[6];
    local uchar column[10];
    size_t group = get_group_id(0), i = get_local_id(0);
    event_t done = async_work_group_strided_copy(tile, in + 12 * group, 6, 2, 0);
    done = async_work_group_copy(column, bytes + 32 * group + 1, 10, done);
    wait_group_events(1, &done);
    tile[i] += column[9 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_strided_copy(out + 12 * group + 1, tile, 6, 2, 0);
    wait_group_events(1, &done);
    prefetch(in, 4);
}
