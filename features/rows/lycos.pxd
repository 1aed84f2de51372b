from nidsd.features.flows.structs cimport Details, Flow

cdef double* put_flow(double* out, Flow* flow, Details* details) noexcept nogil
