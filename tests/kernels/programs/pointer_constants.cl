// Follows constant tables that hold pointers to other tables and to strings.
// launch: groups=[1], size=[6], valid=False, args=[zeros(12)], routes=["clang15-O2-p64", "clang15-O0-p32"]
// Both compilers put specialization constants in an OpConstantComposite, which spirv-val refuses.
constant int primes[] = {2, 3, 5, 7, 11}, squares[] = {1, 4, 9};
typedef struct { constant int *start; uint length; constant char *name; } Series;
constant char first[] = "primes", second[] = "squares", third[] = "tail";
constant Series all_series[3] = {{primes, 5, first}, {squares, 3, second}, {primes + 3, 2, third + 1}};
kernel void k(global int *out) {
    size_t i = get_global_id(0);
    constant Series *series = &all_series[i % 3];
    for (uint n = i > 2; n < series->length; n++)
        out[2 * i] += series->start[n];
    for (constant char *c = series->name; *c; c++)
        out[2 * i + 1] = out[2 * i + 1] * 31 + *c;
}
