// flags: --target-env vulkan1.3
#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

layout(local_size_x = 32) in;
layout(binding = 0) buffer Inputs { uint rows; float16_t inputs[]; };
shared float outputs[256];

void main() {
    coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> a;
    coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB> b[2];
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> sum =
        coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(0);
    coopMatLoad(a, inputs, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b[1], inputs, rows * 16, 16, gl_CooperativeMatrixLayoutColumnMajor);
    sum = coopMatMulAdd(a, b[rows & 1], sum);
    for (int i = 0; i < sum.length(); ++i) sum[i] += b[1][2];
    coopMatStore(sum, outputs, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
}
