from nidsd.features.packets.batches cimport Host

cdef Host host_from(object address) except *
cdef object address_in(Host* host)
cdef str text_of(Host* host)
