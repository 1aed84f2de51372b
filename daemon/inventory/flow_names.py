"""The name of the server of each row and observation."""

import cython
from cython.cimports.nidsd.daemon.inventory.server_names import Name, ServerNames
from cython.cimports.nidsd.features.flows.snapshots import Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import (
    Host,
    host_of,
)


@cython.final
@cython.cclass
class FlowNames:
    """The servers' names of a batch's rows and observations, each as of its own moment."""

    def __init__(self, servers: ServerNames, rows: Snapshots, observations: Snapshots) -> None:
        self.servers, self.streams = servers, (rows, observations)
        self.done, self.texts = [0, 0], (list[str](), list[str]())

    def catch_up(self, rows: cython.Py_ssize_t, observations: cython.Py_ssize_t) -> cython.int:
        stream: cython.int
        at: cython.Py_ssize_t
        for stream in range(2):
            snapshots: Snapshots = self.streams[stream]
            for at in range(self.done[stream], observations if stream else rows):
                if snapshots.items[at].row >= 0:
                    flow: cython.pointer[Flow] = cython.address(snapshots.items[at].flow)
                    client: Host = host_of(cython.address(flow.tuple), flow.client)
                    server: Host = host_of(cython.address(flow.tuple), 1 - flow.client)
                    name: Name = self.servers.find(
                        flow.hash, cython.address(client), cython.address(server)
                    )
                    if name is None and not flow.syn and flow.tuple.protocol == wire.IP_TCP:
                        # Its start was not seen, so the server may have spoken first.
                        name = self.servers.find(0, cython.address(server), cython.address(client))
                    self.texts[stream].append("" if name is None else name.text)
            self.done[stream] = observations if stream else rows
        return 0
