#version 450
layout(local_size_x_id = 0) in;
struct Record { uint key; uint payload[2]; };
layout(binding = 0) buffer Records { Record records[]; };
layout(push_constant) uniform Arguments { uint n; };

// The group is the key's low half, and the signed rank its high half.
bool after(uint a, uint b) {
    return (a & 0xffff) != (b & 0xffff) ? (a & 0xffff) > (b & 0xffff) : int(a) >> 16 > int(b) >> 16;
}

void main() {
    uint base = gl_GlobalInvocationID.x * n;
    for (uint i = 1; i < n; i++) {
        Record item = records[base + i];
        uint j = base + i;
        for (; j > base && after(records[j - 1].key, item.key); j--) records[j] = records[j - 1];
        records[j] = item;
    }
}
