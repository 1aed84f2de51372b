/* The forward pass of a ReLU network, in the widest vectors that the processor has.
 *
 * Each lane of a vector is one row, and every row is summed in the same order. So a row's scores
 * do not depend on its batch. It is C because Cython has no vector types.
 */
#include <stddef.h>

enum {
    UNITS_AT_ONCE = 4, /* with VECTORS, twelve sums: they fit AVX2's sixteen registers */
    VECTORS = 3,
    MOST_ROWS_AT_ONCE = VECTORS * 16,
};

typedef struct {
    int inputs, units;    /* `units` is a multiple of UNITS_AT_ONCE */
    const float *weights; /* by group of units, then by input, then by unit */
    const float *biases;
} Layer;

typedef struct {
    const Layer *layers;
    int depth, classes, takes_logarithm, gives_probabilities;
    float *scratch[2]; /* each for MOST_ROWS_AT_ONCE of the widest layer, aligned to 64 bytes */
} Network;

typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));

#ifdef __clang__
#define PICK(one, other, ...) __builtin_shufflevector(one, other, __VA_ARGS__)
#else
typedef int Places __attribute__((vector_size(16)));
#define PICK(one, other, ...) __builtin_shuffle(one, other, (Places){__VA_ARGS__})
#endif

/* Rows to columns that begin `stride` apart: four by four, and then the edges. */
static inline void transpose(const float *rows, ptrdiff_t count, ptrdiff_t width, float *columns, ptrdiff_t stride) {
    for (ptrdiff_t row = 0; row + 4 <= count; row += 4)
        for (ptrdiff_t at = 0; at + 4 <= width; at += 4) {
            const float *in = rows + row * width + at;
            float *out = columns + at * stride + row;
            __builtin_prefetch(rows + (row + 8) * width + 4 * at);
            Four a = *(const Four *)in, b = *(const Four *)(in + width);
            Four c = *(const Four *)(in + 2 * width), d = *(const Four *)(in + 3 * width);
            Four low_ab = PICK(a, b, 0, 4, 1, 5), high_ab = PICK(a, b, 2, 6, 3, 7);
            Four low_cd = PICK(c, d, 0, 4, 1, 5), high_cd = PICK(c, d, 2, 6, 3, 7);
            *(Four *)out = PICK(low_ab, low_cd, 0, 1, 4, 5);
            *(Four *)(out + stride) = PICK(low_ab, low_cd, 2, 3, 6, 7);
            *(Four *)(out + 2 * stride) = PICK(high_ab, high_cd, 0, 1, 4, 5);
            *(Four *)(out + 3 * stride) = PICK(high_ab, high_cd, 2, 3, 6, 7);
        }
    for (ptrdiff_t row = 0; row < count; row++)
        for (ptrdiff_t at = row < count - count % 4 ? width - width % 4 : 0; at < width; at++)
            columns[at * stride + row] = rows[row * width + at];
}

/* Everywhere else, fusing is off so that features are the same on every processor. */
#ifndef __clang__
#pragma GCC push_options
#pragma GCC optimize("fp-contract=fast")
#endif

#define NAMED(name) name##_plain
#define LANES 4
#define TARGET
#include "forward_lanes.h"

#ifdef __x86_64__
#define NAMED(name) name##_avx2
#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
#include "forward_lanes.h"

#define NAMED(name) name##_avx512
#define LANES 16
#define TARGET __attribute__((target("avx512f")))
#include "forward_lanes.h"
#endif

#ifndef __clang__
#pragma GCC pop_options
#endif

static int most_lanes(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return 16;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 8;
#endif
    return 4;
}

/* `scores` gets a row for each. Returns whether every input was finite. */
static int forward(const Network *network, int lanes, const float *rows, size_t count, float *scores) {
#ifdef __x86_64__
    if (lanes == 16) return forward_avx512(network, rows, count, scores);
    if (lanes == 8) return forward_avx2(network, rows, count, scores);
#endif
    return forward_plain(network, rows, count, scores);
}
