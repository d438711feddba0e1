// Reads every work-item function in three dimensions, with the dimension chosen at run time.
// launch: groups=[2, 1, 3], size=[2, 3, 1], std="CL2.0", args=[zeros(144), value("<I", 3)], routes=["clang22-O2-p32", "clang15-O0-p64"]
kernel void k(global uint *out, uint dimensions) {
    global uint *mine = out + 4 * get_global_linear_id();
    for (uint d = 0; d < dimensions; d++)
        mine[d] = get_global_id(d) | get_local_id(d) << 4 | get_group_id(d) << 8 | get_num_groups(d) << 12
            | get_local_size(d) << 16 | get_global_size(d) << 20 | get_global_offset(d) << 24
            | get_enqueued_local_size(d) << 28;
    mine[3] = get_local_linear_id() + 100 * get_work_dim();
}
