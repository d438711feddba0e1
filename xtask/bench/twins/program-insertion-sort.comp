#version 450
layout(local_size_x = 4) in;
struct Item { uint key; float value; };
layout(binding = 0) readonly buffer Lengths { uint lengths[]; };
layout(binding = 1) buffer Tops { Item tops[]; };
layout(binding = 2) buffer Items { Item items[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, base = 6 * i, count = lengths[i];
    Item top[3] = Item[](items[base + 3], items[base + 4], items[base + 5]);
    for (uint n = 0; n < count; ++n) {
        Item held = items[base + n];
        uint hole = base + n;
        for (; hole > base && items[hole - 1].key > held.key; --hole) items[hole] = items[hole - 1];
        items[hole] = held;
    }
    for (uint n = 0; n < 3; ++n) {
        Item held = top[n];
        uint hole = n;
        for (; hole > 0 && top[hole - 1].key > held.key; --hole) top[hole] = top[hole - 1];
        top[hole] = held;
    }
    for (uint n = 0; n < 3; ++n) tops[3 * i + n] = top[n];
}
