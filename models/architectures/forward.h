/* The forward pass of a ReLU network, in the widest vectors that the processor has.
 *
 * Each lane of a vector is one unit, and every unit is summed in the order of its inputs. So a row's
 * scores do not depend on its batch. It is C because Cython has no vector types.
 */
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_LANES = 16,
    VECTORS = 7,                            /* of sums at once: enough to keep the adders busy */
    UNITS_AT_ONCE = VECTORS * MOST_LANES,   /* in a hidden layer */
    ROWS_AT_ONCE = MOST_LANES,
    ROWS_TOGETHER = 8,                      /* in the last layer, which has few units */
};

typedef struct {
    int inputs, units;    /* `units` is a multiple of UNITS_AT_ONCE; in the last layer, of MOST_LANES */
    const float *weights; /* by input, then by unit */
    const float *biases;
} Layer;

typedef struct {
    const Layer *layers;
    int depth, classes, takes_logarithm, gives_probabilities;
    float *scratch[2]; /* each for ROWS_AT_ONCE of the widest layer and MOST_LANES more */
} Network;

/* Everywhere else, fusing is off so that features are the same on every processor. */
#ifndef __clang__
#pragma GCC push_options
#pragma GCC optimize("fp-contract=fast")
#endif

#define NAMED(name) name##_plain
#define LANES 4
#define ROWS 2
#define TARGET
#define BITS_OF_NONZERO(v) ((v[0] != 0) | (v[1] != 0) << 1 | (v[2] != 0) << 2 | (v[3] != 0) << 3)
#include "forward_lanes.h"

#ifdef __x86_64__
#include <immintrin.h>

#define NAMED(name) name##_avx2
#define LANES 8
#define ROWS 1
#define TARGET __attribute__((target("avx2,fma")))
#define BITS_OF_NONZERO(v) _mm256_movemask_ps((__m256)(v != 0))
#include "forward_lanes.h"

#define NAMED(name) name##_avx512
#define LANES 16
#define ROWS 2
#define TARGET __attribute__((target("avx512f")))
#define BITS_OF_NONZERO(v) _mm512_cmpneq_ps_mask(v, _mm512_setzero_ps())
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
