# cython: legacy_implicit_noexcept=True
"""Makes a vote of an observation. See votes.pxd."""

import cython
from cython.cimports.libc.stdint import uint32_t, uint64_t
from cython.cimports.nidsd.daemon.detection.classifier import votes
from cython.cimports.nidsd.daemon.detection.classifier.votes import Vote, Voted
from cython.cimports.nidsd.features.facts import structs
from cython.cimports.nidsd.features.flows.senders import IMPOSTOR, mark
from cython.cimports.nidsd.features.flows.snapshots import Snapshot
from cython.cimports.nidsd.features.flows.structs import Flow, Sent, accepted
from cython.cimports.nidsd.features.packets.batches import host_of


def describe(snapshot: cython.pointer[Snapshot], vote: cython.pointer[Vote]) -> cython.void:
    flow: cython.pointer[Flow] = cython.address(snapshot.flow)
    vote.facts = snapshot.facts
    vote.client = host_of(cython.address(flow.tuple), flow.client)
    vote.server = host_of(cython.address(flow.tuple), 1 - flow.client)
    is_arp: cython.bint = snapshot.facts.pattern == structs.ARP
    vote.client_port = 0 if is_arp else flow.tuple.port[flow.client]
    vote.server_port = 0 if is_arp else flow.tuple.port[1 - flow.client]
    vote.hash, vote.mac = flow.hash, flow.mac[flow.client]
    vote.protocol = flow.tuple.protocol
    vote.icmp_type = flow.icmp_type
    vote.icmp_code = flow.icmp_code
    vote.interface = flow.interface
    vote.start = flow.start
    vote.received = flow.sent[1 - flow.client].bytes
    vote.last = flow.start + flow.last
    is_heard: cython.bint = flow.sent[1 - flow.client].packets > 0
    vote.outcome = votes.ACCEPTED if accepted(flow) else votes.REFUSED if is_heard else votes.SILENT
    # A host on the link can play both ends of a handshake.
    vote.verified = flow.conversation.verified and not vote.mac & mark(IMPOSTOR)
    vote.outer.version = snapshot.extension.outer.version if flow.has_extension else 0
    if vote.outer.version:
        vote.outer.address[0] = snapshot.extension.outer.address[flow.client]
        vote.outer.address[1] = snapshot.extension.outer.address[1 - flow.client]


def measure(
    flow: cython.pointer[Flow],
    voted: cython.pointer[Voted],
    key: uint64_t,
    vote: cython.pointer[Vote],
) -> cython.void:
    """Give the vote what the client has sent since the flow's last one toward this key."""
    sent: Sent = flow.sent[flow.client]
    tag: uint32_t = key >> 32 | 1
    vote.first = voted.tag != tag
    vote.packets = sent.packets - (0 if vote.first else voted.packets)
    vote.bytes = sent.bytes - (0 if vote.first else voted.bytes)
    voted[0] = Voted(sent.bytes, sent.packets, tag)
