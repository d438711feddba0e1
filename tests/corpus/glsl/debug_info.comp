// flags: --target-env vulkan1.3 -gVS
#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_debug_printf : require
// The debug info of a recursive type refers forward.

layout(local_size_x = 32) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint key; };
layout(push_constant) uniform Push { Node head; };
layout(binding = 0) buffer Sums { uint sums[]; };
shared uint partial[32];

uint walk(Node node, uint steps) {
    uint sum = 0;
    while (steps-- > 0) {
        sum += node.key;
        node = node.next;
    }
    return sum;
}

void main() {
    uint lane = gl_LocalInvocationIndex;
    partial[lane] = walk(head, lane);
    barrier();
    switch (lane) {
    case 0: debugPrintfEXT("\"sum\"\t%u\n", partial[31]);
    case 1: sums[lane] = partial[lane + 1]; break;
    default: break;
    }
}
