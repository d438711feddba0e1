// flags: --target-env vulkan1.2 -gVS
#version 450

struct Light { vec3 direction; float power; bool enabled; mat2 spread; };
layout(binding = 0) uniform Lights { Light lights[4]; };
layout(binding = 1) uniform sampler2D albedo;
layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 colour;
float exposure = 1.5;

float lambert(Light light, vec3 n) {
    if (!light.enabled) return 0;
    return light.power * max(dot(n, light.direction), 0) * light.spread[1].x;
}

void tone_map(inout vec4 value, out float peak) {
    peak = max(value.r, max(value.g, value.b));
    value.rgb /= 1 + peak;
}

void main() {
    float total = 0;
    for (int i = 0; i < 4; ++i) {
        float share = lambert(lights[i], normalize(normal));
        total += share > 0.5 ? share : share * exposure;
    }
    vec4 lit = texture(albedo, uv) * total;
    float peak;
    tone_map(lit, peak);
    colour = vec4(lit.rgb, peak);
}
