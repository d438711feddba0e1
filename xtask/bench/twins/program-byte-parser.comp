#version 450
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer Text { uint text[]; };
layout(binding = 1) buffer Results { uvec4 results[]; };
uint at, end, sum = 0, name = 0;

uint next_byte() {
    uint byte = bitfieldExtract(text[at / 4], int(at % 4 * 8), 8);
    ++at;
    return byte;
}

bool has(uint count) { return end - at >= count; }

uint parse() {
    while (has(1)) {
        switch (next_byte()) {
        case 0:
            return 0;
        case 1:
            if (!has(4)) return 1;
            for (int shift = 0; shift < 32; shift += 8) sum += next_byte() << shift;
            break;
        case 2:
            for (uint shift = 0, byte = 128; byte >= 128; shift += 7) {
                if (!has(1)) return 1;
                byte = next_byte();
                sum += (byte & 127) << shift;
            }
            break;
        case 3:
            if (!has(1)) return 1;
            uint count = next_byte();
            if (!has(count)) return 1;
            for (int n = 0; n < count; ++n) name = bitfieldInsert(name, next_byte(), 8 * n, 8);
            break;
        default:
            return 2;
        }
    }
    return 0;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    at = 24 * i;
    end = at + 24 - i;
    uint status = parse();
    results[i] = uvec4(status, sum, name, at - 24 * i);
}
