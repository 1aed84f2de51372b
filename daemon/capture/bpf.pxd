from libc.stdint cimport uint8_t, uint32_t

# The signature of libpcap's bpf_filter.
ctypedef uint32_t (*Interpreter)(const char*, const uint8_t*, uint32_t, uint32_t) noexcept nogil
