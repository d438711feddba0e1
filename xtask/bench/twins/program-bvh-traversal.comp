#version 450
layout(local_size_x = 8) in;
struct Node { vec2 bounds; uint tag; uint payload; };
layout(binding = 0) buffer Results { uint results[]; };
layout(binding = 1) buffer Points { float points[]; };
layout(binding = 2) buffer Nodes { Node nodes[]; };
const uint NONE = ~0u;

void main() {
    uint i = gl_GlobalInvocationID.x, stack[6], depth = 0, nearest = NONE, hits = 0;
    float x = points[i];
    stack[depth++] = 0;
    while (depth > 0) {
        uint n = stack[--depth];
        if (x < nodes[n].bounds.x || x > nodes[n].bounds.y) continue;
        uint payload = nodes[n].payload;
        if (nodes[n].tag == 0) {
            stack[depth++] = payload >> 16;
            stack[depth++] = payload & 0xffff;
            continue;
        }
        ++hits;
        if (nearest == NONE || uintBitsToFloat(nodes[nearest].payload) > uintBitsToFloat(payload)) nearest = n;
    }
    results[2 * i] = hits;
    if (nearest != NONE) results[2 * i + 1] = nearest;
}
