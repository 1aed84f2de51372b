cdef extern from "forward.h" nogil:
    enum:
        UNITS_AT_ONCE
        ROWS_AT_ONCE
        MOST_LANES

    ctypedef struct Layer:
        int inputs
        int units
        const float* weights
        const float* biases

    ctypedef struct Network:
        const Layer* layers
        int depth
        int classes
        int takes_logarithm
        int gives_probabilities
        float* scratch[2]

    int most_lanes()
    bint forward(const Network* network, int lanes, const float* rows, size_t count, float* scores)
