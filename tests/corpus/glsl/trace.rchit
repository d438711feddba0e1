// flags: --target-env vulkan1.2 -gVS
#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
struct Hit { vec3 colour; float distances[2]; };
layout(location = 0) rayPayloadInEXT Hit hit;
hitAttributeEXT vec2 weights;
layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer Colours { vec3 at[3]; };
layout(shaderRecordEXT) buffer Record { Colours triangles; };

void main() {
    Colours colours = triangles + gl_PrimitiveID;
    hit.colour = mix(colours.at[0], colours.at[gl_InstanceID], weights.y) + gl_ObjectToWorldEXT[3];
    hit.distances[0] = gl_HitTEXT;
}
