// flags: --target-env vulkan1.3
#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shared_memory_block : require
// Memory operands, atomics, and Workgroup blocks that alias.

layout(local_size_x = 8) in;
layout(binding = 0) workgroupcoherent buffer Shared { uint flag; float total; int values[]; };
layout(binding = 1) volatile restrict buffer Watched { uvec2 watched; };
shared Words { uint words[8]; };
shared Vectors { vec4 vectors[2]; };

void main() {
    uint lane = gl_LocalInvocationIndex;
    words[lane] = watched.y;
    values[lane] = values[lane + 8];
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
    atomicStore(flag, 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    atomicAdd(total, vectors[1].z);
    atomicCompSwap(values[3], 0, atomicMin(values[lane], -1));
    watched.x = atomicExchange(words[2], atomicLoad(flag, gl_ScopeDevice, 0, 0));
}
