#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_control_flow_attributes2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
// Loop and selection controls, fallthrough, early exits and unreachable merges.

layout(binding = 0) buffer Data { int data[]; };

int classify(int x) {
    if (x < 0) return -1; else return x > 9 && data[x] != 0 ? 1 : 0;
}

int first_zero() {
    for (int i = 0;; ++i) if (data[i] == 0) return i;
}

void main() {
    int sum = 0;
    [[unroll]] for (int i = 0; i < 4; ++i) sum += data[i];
    [[dont_unroll, dependency_length(3), min_iterations(2), max_iterations(9), peel_count(1)]]
    for (int i = 0; i < data[4]; ++i) {
        [[flatten]] if (data[i] == 7) continue;
        [[dont_flatten]] switch (data[i]) {
        case 5: sum += 1;
        case -2: case 3: sum *= 2; break;
        default: if (sum > 99) return;
        case 8: continue;
        }
        if (sum == 12) break;
    }
    do { sum = subgroupAdd(sum); } while (classify(sum) > 0 || sum == 3);
    data[first_zero()] = sum + int(int64_t(sum) * 0x100000001L >> 40);
}
