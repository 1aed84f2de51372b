/* The forward pass for one width of vector. forward.h includes it once for each, and says whether
 * its registers hold the sums of one row or of two. */
#define Floats NAMED(Floats)
#define Ints NAMED(Ints)

typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int Ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* ln(1 + |x|) with the sign of x, as preprocessing.signed_logarithm has it. */
TARGET static inline Floats NAMED(signed_logarithm)(Floats values) {
    const int sign = 1u << 31, root_of_half = 0x3F3504F3;
    /* 1 + |x| is m times a power of two, with m from the root of a half to the root of two. */
    Ints bits = (Ints)((Floats)((Ints)values & ~sign) + 1);
    Ints power = (bits - root_of_half) >> 23;
    Floats m = (Floats)(bits - (power << 23));
    /* ln m is 2 artanh s, whose series is within a float's precision after five terms. */
    Floats s = (m - 1) / (m + 1), t = s * s;
    Floats ln_m = s * (2 + t * (2.f / 3 + t * (2.f / 5 + t * (2.f / 7 + t * (2.f / 9)))));
    Floats size = __builtin_convertvector(power, Floats) * 0.69314718f + ln_m;
    return (Floats)((Ints)size | ((Ints)values & sign));
}

/* e to the x, for x up to 0. Below -87 it is 0. */
TARGET static inline Floats NAMED(exponential)(Floats x) {
    Ints is_tiny = x < -87;
    x = (Floats)((Ints)x & ~is_tiny);
    /* x is a whole number of ln 2, in two parts for exactness, and a rest within half of it. */
    Ints power = __builtin_convertvector(x * 1.44269504f - .5f, Ints);
    Floats whole = __builtin_convertvector(power, Floats);
    Floats rest = x - whole * 0.693359375f + whole * 2.12194440e-4f, series = (Floats){0} + 1;
    for (int term = 7; term; term--) series = 1 + series * rest * (1.f / term);
    return (Floats)((Ints)(series * (Floats)((power + 127) << 23)) & ~is_tiny);
}

/* Here each lane is a row. */
TARGET static inline void NAMED(softmax)(Floats *scores, int classes) {
    Floats most = scores[0], total = {0};
    for (int at = 1; at < classes; at++) {
        Ints is_more = scores[at] > most;
        most = (Floats)(((Ints)scores[at] & is_more) | ((Ints)most & ~is_more));
    }
    for (int at = 0; at < classes; at++) total += scores[at] = NAMED(exponential)(scores[at] - most);
    for (int at = 0; at < classes; at++) scores[at] /= total;
}

/* A bit for each of the first 64 places where either is not 0. It may read a little past them. */
TARGET static inline uint64_t NAMED(nonzero)(const float *one, const float *other, size_t count) {
    uint64_t bits = 0;
    for (size_t at = 0; at < 64 && at < count; at += LANES) {
        Floats either = (Floats)(*(const Ints *)(one + at) | *(const Ints *)(other + at));
        bits |= (uint64_t)BITS_OF_NONZERO(either) << at;
    }
    return count < 64 ? bits & (((uint64_t)1 << count) - 1) : bits;
}

/* Of ROWS rows that begin `width` apart. An input that is 0 in all of them is skipped; half of a flow's are 0. */
TARGET static inline void NAMED(hidden)(const Layer *layer, const float *in, size_t width, float *out) {
    const size_t inputs = layer->inputs, units = layer->units;
    for (size_t first = 0; first < units; first += VECTORS * LANES) {
        Floats sums[ROWS][VECTORS] = {0};
        for (size_t word = 0; word < inputs; word += 64) {
            uint64_t bits = NAMED(nonzero)(in + word, in + (ROWS - 1) * width + word, inputs - word);
            for (; bits; bits &= bits - 1) {
                size_t input = word + __builtin_ctzll(bits);
                /* Volatile, or GCC loads each again for the second row. */
                const volatile Floats *weights = (const Floats *)(layer->weights + input * units + first);
                for (int at = 0; at < VECTORS; at++) {
                    Floats weight = weights[at];
                    for (int row = 0; row < ROWS; row++) sums[row][at] += weight * in[row * width + input];
                }
            }
        }
        for (int row = 0; row < ROWS; row++)
            for (int at = 0; at < VECTORS; at++) {
                Ints sum = (Ints)(sums[row][at] + ((const Floats *)(layer->biases + first))[at]);
                ((Floats *)(out + row * units + first))[at] = (Floats)(sum & ~(sum >> 31));
            }
    }
}

/* Of ROWS_TOGETHER rows that begin `width` apart. */
TARGET static inline void NAMED(last)(const Layer *layer, int classes, const float *in, size_t width, float *out) {
    for (int first = 0; first < classes; first += LANES) {
        Floats sums[ROWS_TOGETHER] = {0};
        for (size_t input = 0; input < layer->inputs; input++)
            for (int row = 0; row < ROWS_TOGETHER; row++)
                sums[row] += *(const Floats *)(layer->weights + input * layer->units + first) * in[row * width + input];
        for (int row = 0; row < ROWS_TOGETHER; row++)
            *(Floats *)(out + row * layer->units + first) = sums[row] + *(const Floats *)(layer->biases + first);
    }
}

/* Returns whether all were finite. */
TARGET static inline int NAMED(prepare)(const float *in, size_t count, int takes_logarithm, float *out) {
    const int exponent = 0x7F800000;
    Ints not_finite = {0};
    for (size_t at = 0; at < count; at += LANES) {
        Floats values = {0};
        __builtin_prefetch(in + at + 2 * count);
        if (count - at >= LANES) values = *(const Floats *)(in + at);
        else __builtin_memcpy(&values, in + at, sizeof(float) * (count - at));
        not_finite |= ((Ints)values & exponent) == exponent;
        *(Floats *)(out + at) = takes_logarithm ? NAMED(signed_logarithm)(values) : values;
    }
    Floats marks = (Floats)(not_finite & exponent);
    return !BITS_OF_NONZERO(marks);
}

TARGET static int NAMED(forward)(const Network *network, const float *rows, size_t count, float *scores) {
    const Layer *last = network->layers + network->depth - 1;
    const int classes = network->classes;
    int are_finite = 1;
    for (size_t first = 0; first < count; first += ROWS_AT_ONCE) {
        size_t here = count - first < ROWS_AT_ONCE ? count - first : ROWS_AT_ONCE, width = network->layers->inputs;
        float *in = network->scratch[0], *out = network->scratch[1], *spare;
        are_finite &= NAMED(prepare)(rows + first * width, here * width, network->takes_logarithm, in);
        for (const Layer *layer = network->layers; layer < last; layer++) {
            for (size_t row = 0; row < here; row += ROWS)
                NAMED(hidden)(layer, in + row * width, width, out + row * layer->units);
            width = layer->units, spare = in, in = out, out = spare;
        }
        for (size_t row = 0; row < ROWS_AT_ONCE; row += ROWS_TOGETHER)
            NAMED(last)(last, classes, in + row * width, width, out + row * last->units);
        for (size_t start = 0; start < here; start += LANES) {
            for (int row = 0; row < LANES; row++)
                for (int at = 0; at < classes; at++) in[at * LANES + row] = out[(start + row) * last->units + at];
            if (network->gives_probabilities) NAMED(softmax)((Floats *)in, classes);
            for (int row = 0; row < LANES && start + row < here; row++)
                for (int at = 0; at < classes; at++) *scores++ = in[at * LANES + row];
        }
    }
    return are_finite;
}

#undef Floats
#undef Ints
#undef BITS_OF_NONZERO
#undef NAMED
#undef LANES
#undef ROWS
#undef TARGET
