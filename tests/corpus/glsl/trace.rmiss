#version 460
#extension GL_EXT_ray_tracing : require
struct Hit { vec3 colour; float distances[2]; };
layout(location = 0) rayPayloadInEXT Hit hit;

void main() { hit = Hit(abs(gl_WorldRayDirectionEXT), float[](gl_RayTmaxEXT, 0)); }
