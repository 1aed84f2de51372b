from nidsd.features.facts.structs cimport Subject
from nidsd.features.flows.snapshots cimport Snapshot

cdef enum:
    RUN = 8

cdef struct Run:        # observations whose trackers are fetched ahead together
    int count
    int firsts          # those that are their flow's first
    Snapshot* snapshots[<int>RUN]
    Subject subjects[<int>RUN]
    int first_places[<int>RUN]

ctypedef Run Runs[3]    # in hand, and one and two ahead
