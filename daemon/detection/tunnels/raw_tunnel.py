"""Finds data that two hosts put straight into pings, or send to port 53 without any DNS.

A true ping says the same each time, and its reply is a copy. A tunnel's packets are new.
"""

from functools import partial

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.detection.tunnels.seen import is_new
from cython.cimports.nidsd.daemon.inventory.lookups import Payload
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import Shares
from cython.cimports.nidsd.daemon.inventory.trigger import Trigger
from cython.cimports.nidsd.features.flows.senders import IMPOSTOR, INSIDE, has
from cython.cimports.nidsd.features.flows.sightings import Sighting, flow_key_of
from cython.cimports.nidsd.features.names.payloads import is_echo_request
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import hash_host

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.wording import counted, duration, size
from nidsd.features.units import MINUTE, SECOND

LEAST_BURSTS = 4  # with replies of different sizes; a path's errors give one or two sizes
LEAST_PACKETS = 20  # that are new; a search for the MTU, or a scanner's probes, take fewer
LEAST_BYTES = 2000  # in both directions; a shell's login and one command take more
USUAL_PING = 64  # bytes, which some monitors fill at random
FLOOD = 200  # packets a second
SETTLING = 3 * SECOND  # before a verdict, for the replies and the rate
QUIET = 10 * MINUTE  # that ends it; a person who types into it pauses for less
LEAD_RANK = 0.6
MAX_PAIRS = 8192  # in 8 MB
PAIR_BYTES = cython.declare(cython.int, 928)


@cython.final
@cython.no_gc
@cython.cclass
class Pair:
    """What has passed between two hosts, with no long pause. End 0 is the client."""

    def is_news(self, payload: Payload, end: cython.int) -> cython.bint:
        """Without its bytes, a ping is new if its size is, and does not go on with a sweep."""
        if payload.hash:
            return is_new(self.contents, 64, payload.hash)
        size: cython.int = payload.size
        is_known: cython.bint = self.sizes[size // 8 % 256] >> size % 8 & 1
        self.sizes[size // 8 % 256] |= 1 << size % 8
        if payload.size == self.last_size[end]:
            return False
        turns: cython.bint = (payload.size > self.last_size[end]) != self.is_growing[end]
        self.is_growing[end], self.last_size[end] = payload.size > self.last_size[end], size
        return turns and not is_known


@cython.final
@cython.cclass
class Pings(Trigger):  # type: ignore[misc]
    """It fires with each answered burst of pings, as a Payload. Its size is that of a reply."""

    @cython.cfunc
    def on_contact(self, contact: cython.pointer[Sighting]) -> None:
        if is_echo_request(contact.protocol, contact.icmp_type) and contact.packets[1]:
            burst: Payload = Payload.__new__(Payload)
            burst.sighting, burst.size = contact[0], contact.bytes[1] // contact.packets[1]
            burst.share = self.servers.shares.of_sender(contact)
            self.fire(burst)


class RawTunnels(Detector):
    """The detector of `tunnel` in ICMP echoes, and in what is not DNS on port 53."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self._pairs, self._seed = Recent(MAX_PAIRS, PAIR_BYTES), seed

    def trigger(self) -> Pings:
        return Pings(self._on_burst)

    def _on_burst(self, burst: Payload) -> None:
        """A true reply is as long as its request. Errors and losses change the counts as well."""
        one: cython.pointer[Sighting] = cython.address(burst.sighting)
        differs: cython.bint = 0 < one.packets[0] <= one.packets[1] and (
            cython.cast(uint64_t, one.bytes[0]) * one.packets[1]
            != cython.cast(uint64_t, one.bytes[1]) * one.packets[0]
        )
        key: uint64_t = key_of(self._seed, one)
        if differs or find(self._pairs, key) is not None:
            pair: Pair = self._pair_of(key, burst, 0)
            if differs:
                pair.last = one.time
                pair.uneven += one.packets[0]
                pair.uneven_size += one.bytes[0] + one.bytes[1]
                pair.reply_sizes = tuple({*pair.reply_sizes, burst.size})[:LEAST_BURSTS]
            self._watch(key, pair)

    def on_payload(self, payload: Payload) -> None:
        one: cython.pointer[Sighting] = cython.address(payload.sighting)
        end: cython.int = not is_echo_request(one.protocol, one.icmp_type)
        if not is_ping(one):
            end = one.port[0] == 53 and (one.port[1] != 53 or not has(one.mac[0], INSIDE))
        key: uint64_t = key_of(self._seed, one)
        pair: Pair = self._pair_of(key, payload, end)
        # The later segments of a long DNS message are no DNS by themselves. So a server's count
        # only where its client's have, and a client's add up only if a server's have.
        if one.protocol == wire.IP_TCP:
            if end and (not pair.has_client or one.hash != pair.example.hash):
                return
            if one.hash != pair.example.hash and not pair.packets[1]:
                pair.packets[0] = pair.size = 0
            if not end:
                pair.example = payload.sighting
        if pair.is_news(payload, end):
            pair.last, pair.size = one.time, pair.size + payload.size
            pair.packets[end] += 1
            self._watch(key, pair)
        else:
            pair.copies += end

    def _pair_of(self, key: uint64_t, payload: Payload, end: cython.int) -> Pair:
        """It is kept in its client's share, or under the next key until the client is heard."""
        pairs: Recent = self._pairs
        pair: Pair = find(pairs, key)
        if pair is None or payload.sighting.time - pair.last > QUIET:
            pair = Pair.__new__(Pair)
            pair.start = pair.last = payload.sighting.time
            pair.reply_sizes = ()
        elif end or pair.has_client:
            return pair
        pair.example, pair.share, pair.has_client = payload.sighting, payload.share, not end
        place: uint64_t = key + (end if pairs.get(key) is None else 0)
        forgotten = pairs.forgotten
        pairs.put_for(payload.share, place, pair, PAIR_BYTES)
        shares: Shares = self.inventory.servers.shares
        shares.discards["pings_full"] += pairs.forgotten - forgotten
        return pair

    def _watch(self, key: uint64_t, pair: Pair) -> None:
        if pair.is_due or not (is_uneven(pair) or is_much(pair)):
            return
        detection = self.open_under(key)
        if not detection or detection.is_lead:
            pair.is_due = True
            self.tracker.at(self.share, self.inventory.now + SETTLING, partial(self._judge, key))

    def _judge(self, key: uint64_t, now: int) -> None:
        """A host is not blamed for replies that it is not known to have asked for."""
        pair: Pair = find(self._pairs, key)
        if pair is None or not pair.is_due:
            return
        pair.is_due, flow = False, flow_key_of(cython.address(pair.example))
        packets = pair.packets[0] + pair.packets[1]
        is_flood = packets * SECOND > FLOOD * (now - pair.start)
        is_inbound = flow.is_to_inside and not flow.is_from_inside
        is_outbound = flow.is_from_inside and not flow.is_to_inside
        if is_uneven(pair):
            doubt = ""
        elif not (is_outbound or pair.has_client) or (is_flood and is_inbound):
            return
        elif is_inbound or (is_flood and not min(pair.packets[0], pair.packets[1])):
            doubt = "a flood or a scanner sends such packets too"
        elif is_ping(cython.address(pair.example)) and (
            2 * pair.copies >= packets
            or (pair.size <= USUAL_PING * packets and not pair.packets[1])
        ):
            doubt = "a monitor that fills its pings at random does the same"
        else:
            doubt = ""
        if not (doubt and self.open_under(key)) and self.has_room(key, pair.share):
            self.open(Behaviour(key, "tunnel", partial(_evidence, pair, doubt), QUIET, bool(doubt)))


@cython.cfunc
def find(pairs: Recent, key: uint64_t) -> Pair:
    return pairs.get(key) or pairs.get(key + 1)


@cython.cfunc
def is_ping(one: cython.pointer[Sighting]) -> cython.bint:
    return one.protocol in (wire.IP_ICMP, wire.IP_ICMPV6)


@cython.cfunc
def key_of(seed: uint64_t, one: cython.pointer[Sighting]) -> uint64_t:
    """The same in both directions. What an impostor sends is counted apart."""
    seed += one.protocol << 1 | has(one.mac[0], IMPOSTOR)
    return hash_host(seed, one.host) + hash_host(seed, one.host + 1)


@cython.cfunc
def is_uneven(pair: Pair) -> cython.bint:
    return len(pair.reply_sizes) == LEAST_BURSTS and pair.uneven_size >= LEAST_BYTES


@cython.cfunc
def is_much(pair: Pair) -> cython.bint:
    return pair.packets[0] + pair.packets[1] >= LEAST_PACKETS and pair.size >= LEAST_BYTES


def _evidence(pair: Pair, doubt: str) -> Evidence:
    packets, sent, facts = pair.packets[0] + pair.packets[1], pair.size, "ping"
    what = f"{counted(packets, 'ping packet')} that each held something new"
    if not is_ping(cython.address(pair.example)):
        facts, what = (
            "not_dns",
            f"{counted(packets, 'packet')} on port 53 that held other data than DNS",
        )
    elif is_uneven(pair):
        packets, sent = pair.uneven, pair.uneven_size
        what = f"{counted(packets, 'ping')} whose replies were not their copies"
    summary = f"{what}, with {size(sent)} in {duration((pair.last - pair.start) / 1e6)}"
    details = Details(facts, summary, doubt, LEAD_RANK if doubt else 1)
    flow, span = flow_key_of(cython.address(pair.example)), (pair.start, pair.last)
    return evidence_of(flow, details, span, packets=packets, sent=sent)
