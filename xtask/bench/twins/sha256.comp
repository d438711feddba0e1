#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer Message { uint message[]; };
layout(binding = 1) readonly buffer Lengths { uint lengths[]; };
layout(binding = 2) buffer Digests { uint digests[]; };
const uint K[64] = uint[](
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2);
const uint START[8] = uint[](
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19);

uint ror(uint x, uint n) { return x >> n | x << (32 - n); }

void main() {
    uint id = gl_GlobalInvocationID.x, n = lengths[id], w[64], s[8] = START;
    for (int i = 0; i < 16; i++) w[i] = 0;
    for (uint i = 0; i <= n; i++) {
        w[i / 4] |= (i < n ? bitfieldExtract(message[i / 4], int(i % 4 * 8), 8) : 0x80) << (24 - 8 * (i % 4));
    }
    w[15] = 8 * n;
    for (int i = 16; i < 64; i++) {
        uint x = w[i - 15], y = w[i - 2];
        w[i] = w[i - 16] + (ror(x, 7) ^ ror(x, 18) ^ x >> 3) + w[i - 7] + (ror(y, 17) ^ ror(y, 19) ^ y >> 10);
    }
    for (int i = 0; i < 64; i++) {
        uint a = s[0], e = s[4];
        uint t1 = s[7] + (ror(e, 6) ^ ror(e, 11) ^ ror(e, 25)) + (e & s[5] ^ ~e & s[6]) + K[i] + w[i];
        uint t2 = (ror(a, 2) ^ ror(a, 13) ^ ror(a, 22)) + (a & s[1] ^ a & s[2] ^ s[1] & s[2]);
        s = uint[](t1 + t2, a, s[1], s[2], s[3] + t1, e, s[5], s[6]);
    }
    for (int i = 0; i < 8; i++) digests[8 * id + i] = s[i] + START[i];
}
