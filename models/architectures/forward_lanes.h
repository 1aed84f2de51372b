/* The forward pass for one width of vector. forward.h includes it once for each. */
#define Floats NAMED(Floats)
#define Ints NAMED(Ints)
#define ROWS (VECTORS * LANES)

typedef float Floats __attribute__((vector_size(4 * LANES), may_alias));
typedef int Ints __attribute__((vector_size(4 * LANES), may_alias));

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

TARGET static inline void NAMED(softmax)(Floats *scores, int classes) {
    Floats most = scores[0], total = {0};
    for (int at = VECTORS; at < classes * VECTORS; at += VECTORS) {
        Ints is_more = scores[at] > most;
        most = (Floats)(((Ints)scores[at] & is_more) | ((Ints)most & ~is_more));
    }
    for (int at = 0; at < classes * VECTORS; at += VECTORS)
        total += scores[at] = NAMED(exponential)(scores[at] - most);
    for (int at = 0; at < classes * VECTORS; at += VECTORS) scores[at] /= total;
}

TARGET static inline void NAMED(apply)(const Layer *layer, const Floats *in, Floats *out, int is_hidden) {
    const float *weight = layer->weights;
    for (int first = 0; first < layer->units; first += UNITS_AT_ONCE) {
        Floats sums[UNITS_AT_ONCE][VECTORS] = {0};
        for (int input = 0; input < layer->inputs; input++, weight += UNITS_AT_ONCE)
            for (int unit = 0; unit < UNITS_AT_ONCE; unit++)
                for (int at = 0; at < VECTORS; at++)
                    sums[unit][at] += weight[unit] * in[input * VECTORS + at];
        for (int unit = 0; unit < UNITS_AT_ONCE; unit++)
            for (int at = 0; at < VECTORS; at++) {
                Floats sum = sums[unit][at] + layer->biases[first + unit];
                *out++ = is_hidden ? (Floats)((Ints)sum & ~((Ints)sum >> 31)) : sum;
            }
    }
}

TARGET static int NAMED(forward)(const Network *network, const float *rows, size_t count, float *scores) {
    const int inputs = network->layers[0].inputs, exponent = 0x7F800000;
    Ints not_finite = {0};
    for (size_t first = 0; first < count; first += ROWS) {
        int here = count - first < ROWS ? count - first : ROWS;
        float *columns = network->scratch[0];
        if (here < ROWS) __builtin_memset(columns, 0, sizeof(float) * inputs * ROWS);
        transpose(rows + first * inputs, here, inputs, columns, ROWS);
        Floats *values = (Floats *)columns;
        for (int at = 0; at < inputs * VECTORS; at++) {
            not_finite |= ((Ints)values[at] & exponent) == exponent;
            if (network->takes_logarithm) values[at] = NAMED(signed_logarithm)(values[at]);
        }
        for (int depth = 0; depth < network->depth; depth++) {
            Floats *next = (Floats *)network->scratch[(depth + 1) % 2];
            NAMED(apply)(network->layers + depth, values, next, depth + 1 < network->depth);
            values = next;
        }
        for (int at = 0; at < VECTORS && network->gives_probabilities; at++)
            NAMED(softmax)(values + at, network->classes);
        for (int row = 0; row < here; row++)
            for (int at = 0; at < network->classes; at++)
                *scores++ = ((float *)values)[at * ROWS + row];
    }
    for (int lane = 0; lane < LANES; lane++)
        if (not_finite[lane]) return 0;
    return 1;
}

#undef Floats
#undef Ints
#undef ROWS
#undef NAMED
#undef LANES
#undef TARGET
