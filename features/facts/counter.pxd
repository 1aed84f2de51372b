from nidsd.features.facts.structs cimport Subject

cdef enum:
    AHEAD = 8   # observations whose trackers are on their way

ctypedef Subject Subjects[<int>AHEAD]
