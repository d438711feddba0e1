// A kernel with no declared size calls one that has one, which is an entry point too.
// launch: groups=[2], size=[4], args=[words(8, 100), value("<Ii", 7, -2)], routes=["clang22-O2-p32", "clang15-O0-p64"]
typedef struct { uint scale; int offset; } Line;
kernel __attribute__((reqd_work_group_size(2, 1, 1))) void inner(global uint *data, Line line) {
    line.offset *= 3;
    data[get_global_id(0)] = data[get_global_id(0)] * line.scale + line.offset;
}
kernel void k(global uint *data, Line line) {
    inner(data, line);
    inner(data, line);
    data[get_global_id(0)] += line.offset + get_local_size(0);
}
