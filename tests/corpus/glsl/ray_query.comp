#version 460
#extension GL_EXT_ray_query : require

layout(binding = 0) uniform accelerationStructureEXT scenes[2];
layout(binding = 1) buffer Hits { float distances[]; };

float nearest(rayQueryEXT query) {
    while (rayQueryProceedEXT(query)) rayQueryConfirmIntersectionEXT(query);
    return rayQueryGetIntersectionTEXT(query, true);
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    rayQueryEXT single;
    rayQueryEXT pair[2];
    rayQueryInitializeEXT(single, scenes[0], gl_RayFlagsOpaqueEXT, 0xff, vec3(0), 0, vec3(0, 0, 1), 100);
    rayQueryInitializeEXT(pair[i & 1], scenes[1], 0, 0xff, vec3(i), 0, vec3(1, 0, 0), 100);
    distances[i] = nearest(single) + float(rayQueryProceedEXT(pair[i & 1]));
}
