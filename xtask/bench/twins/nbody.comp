#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) buffer Velocities { vec4 velocities[]; };
layout(push_constant) uniform Arguments { float dt; float softening; uint n; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    vec3 here = bodies[i].xyz, pull = vec3(0);
    for (uint j = 0; j < n; j++) {
        vec4 body = bodies[j];
        vec3 d = body.xyz - here;
        float r2 = dot(d, d) + softening;
        pull = fma(d, vec3(body.w / (r2 * sqrt(r2))), pull);
    }
    velocities[i].xyz += pull * dt;
}
