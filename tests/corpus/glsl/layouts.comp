#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
// Every kind of type under every layout, read in part and whole, at constant and run-time indices.

struct Inner { vec3 v; float tail; mat2x3 m; };
struct Outer { float head; Inner inner[2]; uvec2 grid[2][3]; };
struct Wrapped { float only[1]; };

layout(binding = 0, std140) uniform Std140 { Outer outer; layout(row_major) mat3x4 rows[2]; float floats[3]; } a;
layout(binding = 1, std430) buffer Std430 { Outer outer; layout(row_major) mat4x2 rows; Wrapped wrapped[1]; Inner rest[]; } b;
layout(binding = 2, scalar) buffer Scalar { uint8_t byte; f16vec3 halves; dvec2 doubles; i64vec3 longs; vec3 rest[]; } c;
layout(push_constant) uniform Push { uint i; uint j; layout(offset = 32) vec4 last; };
shared Outer tile[2];
Inner scratch;

void main() {
    Outer local = a.outer;
    local.inner[i].m[j].y = a.rows[i][j][1] + a.rows[1][2][j] + a.floats[j];
    local.grid[i][j].y = local.grid[1][2].x;
    tile[j] = local;
    scratch = tile[i].inner[1];
    b.outer = tile[0];
    b.rows[i] = a.rows[j][i].zw;
    b.rows[3][1] = scratch.v[j];
    b.rest[i].m = b.rest[j + 1].m;
    b.rest[b.rest.length() - 1].tail = b.wrapped[0].only[0] + b.wrapped[i].only[j];
    c.byte += uint8_t(1);
    c.halves[i] = float16_t(c.doubles[j]);
    c.longs.z = c.longs[i];
    c.rest[j].z = c.rest[7][i] + last.w;
    bool flags[3] = bool[](i > 1, j > 2, true);
    if (flags[i]) b.rest[0].v = c.rest[0];
}
