// flags: --target-env vulkan1.3
#version 460
#extension GL_EXT_nonuniform_qualifier : require
// Handles, arrays of handles and of buffers, NonUniform and texel pointers.

layout(location = 0) flat in uint material;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 colour;

layout(binding = 0) uniform texture2D textures[];
layout(binding = 1) uniform sampler samplers[4];
layout(binding = 2) uniform sampler2DShadow shadow;
layout(binding = 3, r32ui) uniform coherent uimage2D counters[2];
layout(binding = 4) buffer Material { vec4 tint; uint uses; float gains[]; } materials[];
layout(binding = 5) uniform Light { vec4 colours[3]; } lights[2];
layout(binding = 6) uniform samplerBuffer palette;
layout(binding = 7, input_attachment_index = 0) uniform subpassInput behind;

void main() {
    colour = texture(nonuniformEXT(sampler2D(textures[material], samplers[1])), uv);
    colour += texture(sampler2D(textures[nonuniformEXT(material + 1)], samplers[2]), uv);
    colour += textureOffset(sampler2D(textures[3], samplers[0]), uv, ivec2(1, -1), 0.5) * texture(shadow, vec3(uv, 0.5));
    colour *= materials[nonuniformEXT(material)].tint + lights[1].colours[material % 3];
    colour.a = materials[nonuniformEXT(material)].gains[materials[2].gains.length() - 1];
    atomicAdd(materials[nonuniformEXT(material)].uses, 1);
    imageAtomicMax(counters[material & 1], ivec2(gl_FragCoord.xy), material);
    colour += texelFetch(palette, int(material)) + subpassLoad(behind);
    if (colour.a < 0.1) discard;
}
