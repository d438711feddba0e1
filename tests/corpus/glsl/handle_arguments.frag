#version 450
// Elements of arrays of handles as arguments.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform texture2D textures[4];
layout(binding = 1) uniform sampler samplers[2];

vec4 fetch(texture2D image, sampler filtering) { return texture(sampler2D(image, filtering), uv); }

void main() { colour = fetch(textures[3], samplers[0]) + fetch(textures[1], samplers[1]); }
