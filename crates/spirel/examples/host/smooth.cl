typedef struct { float centre, side; } Weights;

kernel void smooth(global const float *in, global float *out, local float *tile, Weights weights) {
    size_t i = get_local_id(0), last = get_local_size(0) - 1;
    tile[i] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sides = tile[i > 0 ? i - 1 : i] + tile[i < last ? i + 1 : i];
    out[get_global_id(0)] = weights.centre * tile[i] + weights.side * sides;
}
