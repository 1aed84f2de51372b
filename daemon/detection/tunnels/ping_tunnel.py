"""Finds pings that carry data. A true reply is a copy of its request, and a tunnel's is not."""

from functools import partial

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import Shares
from cython.cimports.nidsd.daemon.inventory.trigger import Trigger
from cython.cimports.nidsd.features.flows.sightings import Sighting, flow_key_of
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import hash_host

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.wording import counted, duration, size
from nidsd.features.units import MINUTE

LEAST_BURSTS = 4  # with replies of different sizes; a path's errors give one or two sizes
LEAST_BYTES = 2000  # in both directions; a shell's login and one command take more
QUIET = 10 * MINUTE  # that ends it; a person who types into it pauses for less
MAX_PAIRS = 8192  # in 5 MB
ECHOES_BYTES = cython.declare(cython.int, 512)
ECHO_REQUEST = cython.declare(cython.int, 8)
ECHO_REQUEST_V6 = cython.declare(cython.int, 128)


@cython.final
@cython.no_gc
@cython.cclass
class Echoes:
    """The uneven bursts between two hosts, with no long pause among them."""

    first: Sighting
    last: int64_t
    packets: uint64_t
    size: uint64_t
    # A server that cuts its replies short, or an error that quotes a request, gives one size.
    reply_sizes: set[int]


@cython.final
@cython.cclass
class UnevenEchoes(Trigger):  # type: ignore[misc]
    """It fires with each burst whose replies are not its copies, as Echoes of that one burst."""

    @cython.cfunc
    def on_contact(self, contact: cython.pointer[Sighting]) -> None:
        """A true reply is as long as its request. Errors and losses change the counts as well."""
        is_ping: cython.bint = (
            contact.protocol == wire.IP_ICMP and contact.icmp_type == ECHO_REQUEST
        ) or (contact.protocol == wire.IP_ICMPV6 and contact.icmp_type == ECHO_REQUEST_V6)
        if is_ping and 0 < contact.packets[0] <= contact.packets[1]:
            asked: uint64_t = cython.cast(uint64_t, contact.bytes[0]) * contact.packets[1]
            if asked != cython.cast(uint64_t, contact.bytes[1]) * contact.packets[0]:
                burst: Echoes = Echoes.__new__(Echoes)
                burst.first, burst.reply_sizes = contact[0], set()
                self.fire(burst)


class PingTunnels(Detector):
    """The detector of `tunnel` in ICMP echoes."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self._pairs, self._seed = Recent(MAX_PAIRS, ECHOES_BYTES), seed

    def trigger(self) -> UnevenEchoes:
        return UnevenEchoes(self._add)

    def _add(self, burst: Echoes) -> None:
        contact: cython.pointer[Sighting] = cython.address(burst.first)
        key: uint64_t = hash_host(hash_host(self._seed, contact.host), contact.host + 1)
        pairs: Recent = self._pairs
        echoes: Echoes = pairs.get(key)
        shares: Shares = self.inventory.servers.shares
        share: cython.int = shares.of_sender(contact)
        if echoes is None or contact.time - echoes.last > QUIET:
            echoes, forgotten = burst, pairs.forgotten
            pairs.put_for(share, key, echoes, ECHOES_BYTES)
            shares.discards["pings_full"] += pairs.forgotten - forgotten
        echoes.last = contact.time
        echoes.packets += contact.packets[0]
        echoes.size += contact.bytes[0] + contact.bytes[1]
        if len(echoes.reply_sizes) < LEAST_BURSTS:
            echoes.reply_sizes.add(contact.bytes[1] // contact.packets[1])
        holds = len(echoes.reply_sizes) == LEAST_BURSTS and echoes.size >= LEAST_BYTES
        if holds and not self.open_under(key) and self.has_room(key, share):
            self.open(Behaviour(key, "tunnel", partial(_evidence, echoes), QUIET, is_lead=False))


def _evidence(echoes: Echoes) -> Evidence:
    flow, start = flow_key_of(cython.address(echoes.first)), echoes.first.time
    summary = (
        f"{counted(echoes.packets, 'ping')} whose replies were not their copies, with"
        f" {size(echoes.size)} in {duration((echoes.last - start) / 1e6)}"
    )
    details, span = Details("ping", summary, rank=1), (start, echoes.last)
    return evidence_of(flow, details, span, packets=echoes.packets, sent=echoes.size)
