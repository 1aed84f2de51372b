"""Finds a device that takes another's address, by ARP or neighbour discovery.

Two MACs often share an address honestly. What marks a spoofer is that it *pushes* its claim: it
repeats a message that nobody needs, to keep the owner out of its neighbours' caches. A claim
belongs to the MAC that sent the frame, never to one that the message names.
"""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import SHARES
from cython.cimports.nidsd.daemon.inventory.stations import Binding, Station, Stations
from cython.cimports.nidsd.features.flows.senders import mac_of
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import Host, hash_host, same_host
from cython.cimports.nidsd.features.packets.hosts import address_in, text_of

from nidsd.daemon.detection.spoofing.verdict import Verdict
from nidsd.features.addresses import mac_text

# The same message sooner than this is a copy, by a mirror port or a Wi-Fi bridge, or a burst.
COPY = cython.declare(int64_t, SECOND // 2)
ANSWERING = cython.declare(int64_t, 3 * SECOND)  # in which even a dozing phone answers a request
DEFENDING = cython.declare(int64_t, SECOND)  # a router defends its address once a second at most
# The longest pause between pushes. The slowest tools repeat a reply twice a minute; but honest
# hosts ask again for a live neighbour after as little as 15 s.
PAUSE = cython.declare(int64_t, 40 * SECOND)
PAUSE_OF_REQUESTS = cython.declare(int64_t, 10 * SECOND)
# Pushes that count: replies, if the owner is still there; any kind, which is more than the
# announcements of a failover; and so many that they make up for a missing sign.
FEW = cython.declare(cython.int, 2)
SEVERAL = cython.declare(cython.int, 5)
MANY = cython.declare(cython.int, 9)
SETTLING = cython.declare(int64_t, 60 * SECOND)  # a spoofer pushes from its first message on
LONG_ALONE = cython.declare(int64_t, 600 * SECOND)  # a host in use sends ARP more often than this
MEMORY = cython.declare(int64_t, 3600 * cython.cast(int64_t, SECOND))  # of a silent MAC's claim

MAX_CLAIMS = 16_384  # in each of two tables, of 8 MB
MAX_MESSAGES = 16_384  # in 2 MB
CLAIM_BYTES = cython.declare(cython.int, 440)  # with its runs, and its part of a list
MESSAGE_BYTES = cython.declare(cython.int, 64)
MAX_RIVALS = cython.declare(cython.int, 4)  # claims to one address
MAX_OF_A_MAC = cython.declare(cython.int, 8)

CONFLICT = "two devices may have been given one address by mistake"
FAILOVER = "the former owner has fallen silent, as in a failover"


@cython.final
@cython.no_gc
@cython.cclass
class Run:
    """A claim's pushes of one kind, since their last long pause."""

    began: int64_t  # the first push ever
    start: int64_t
    last: int64_t
    count: cython.int


NO_RUNS = Run(), Run(), Run()  # shared by the claims that have never been pushed


@cython.final
@cython.no_gc
@cython.cclass
class Claim:
    """One MAC's use of one address on one link."""

    host: Host
    mac: uint64_t
    given: uint64_t  # the MAC that its messages name, such as a cluster's virtual one
    first: int64_t
    heard: int64_t
    used: int64_t  # as `heard`, but never later than the packet itself
    pushed: int64_t
    announced: int64_t
    is_owner: cython.bint  # the link knew it before its first message, or a spoofer has attacked it
    runs: tuple[Any, ...]  # by rank, the most suspect last: requests, announcements and replies

    @cython.cfunc
    def run(self, rank: cython.int) -> Run:
        run: Run = self.runs[rank]
        return run


@cython.final
@cython.no_gc
@cython.cclass
class Message:
    """The last two MACs that have said one thing to one neighbour, and when."""

    mac: uint64_t
    time: int64_t
    former_mac: uint64_t
    former_time: int64_t


@cython.final
@cython.cclass
class Addresses:
    """Lists of claims, by address and by MAC, and the latest messages."""

    def __init__(self, stations: Stations) -> None:
        self.stations, self.messages = stations, Recent(MAX_MESSAGES, MESSAGE_BYTES)
        self.claims = Recent(MAX_CLAIMS, CLAIM_BYTES)
        self.speakers = Recent(MAX_CLAIMS, CLAIM_BYTES)
        self.first_link, self.has_several_links = 0, False

    def begin(self, one: cython.pointer[Sighting]) -> None:
        """All other methods are about this message's link and moment."""
        place: uint64_t = cython.cast(uint64_t, one.interface) << 16 | one.note.identifier
        self.link, self.now, self.restored = scramble(self.stations.seed + place), one.time, 0
        self.share = scramble(self.stations.seed + mac_of(one.mac[0])) % SHARES
        self.first_link = self.first_link or self.link
        self.has_several_links |= self.link != self.first_link

    def take(self, one: cython.pointer[Sighting]) -> object:
        """Returns a Verdict, or None."""
        host: Host = Host(one.note.addresses[0], one.note.version)
        other: Host = Host(one.note.addresses[1], one.note.version)
        mac: uint64_t = mac_of(one.mac[0])
        kind: cython.int = one.note.claim
        if not same_host(one.host, cython.address(host)):  # an advertisement for another address
            self.note_use(one.host, mac)
        claim: Claim = claim_of(self, cython.address(host), mac)
        claim.heard = claim.used = self.now
        claim.announced = self.now if kind == notes.TELLS_ALL else claim.announced
        if claim.given != mac or self.now - claim.pushed > PAUSE:
            claim.given = one.note.mac
        elif one.note.mac and one.note.mac != mac:  # it hands the address back, as tools do on exit
            self.note_use(cython.address(host), one.note.mac)
        if not is_push(self, claim, kind, cython.address(other)):
            return None
        rank: cython.int = 0 if kind == notes.ASKS else 1 if kind == notes.TELLS_ALL else 2
        if claim.runs is NO_RUNS:
            claim.runs = Run(), Run(), Run()
        run: Run = claim.run(rank)
        if self.now - run.last < COPY:
            return None
        if self.now - run.last > PAUSE:
            run.start, run.count = self.now, 0
        run.began, run.last, claim.pushed = run.began or self.now, self.now, self.now
        run.count += 1
        rival: Claim | None = rival_of(self, claim) if run.count >= FEW else None
        if rival is None or (doubt := weigh(self, claim, rival, rank)) is None:
            return None
        if not doubt:
            restore(self, claim, rival)
        words = f"claims {text_of(cython.address(host))}, the address of {mac_text(rival.mac)}"
        if claim.given and claim.given != mac:
            words += f", for {mac_text(claim.given)}"
        facts, own = "arp" if host.version == 4 else "ndp", self.own_address(mac, host.version)
        who = facts, self.link, one.interface, mac, own, address_in(cython.address(host))
        return Verdict(*who, words, doubt, run.start, run.count)

    def note_use(self, host: cython.pointer[Host], mac: uint64_t) -> None:
        claim: Claim = claim_of(self, host, mac)
        claim.heard = claim.used = self.now

    def own_address(self, mac: uint64_t, version: cython.int) -> Any:
        """One that no other MAC uses, or None. Of that version if it has any, and the latest."""
        own: Claim | None = None
        claim: Claim
        for claim in claims_by(self, mac):
            is_forced: cython.bint = claim.run(1).count >= FEW or claim.run(2).count >= FEW
            if is_forced or self.is_anothers(cython.address(claim.host), mac):
                continue
            if own is None or worth_of(claim, version) > worth_of(own, version):
                own = claim
        return None if own is None else address_in(cython.address(own.host))

    def is_anothers(self, host: cython.pointer[Host], mac: uint64_t) -> cython.bint:
        claim: Claim
        for claim in claims_to(self, host):
            if claim.mac != mac and self.now - claim.heard < MEMORY:
                return True
        return False


@cython.cfunc
def is_push(
    self: Addresses, claim: Claim, kind: cython.int, other: cython.pointer[Host]
) -> cython.bint:
    """Whether the message is a repeat that nothing has called for."""
    host: cython.pointer[Host] = cython.address(claim.host)
    key: uint64_t = key_of(self, kind, host, host if kind == notes.TELLS_ALL else other)
    message: Message = self.messages.get(key)
    if message is None:
        message = Message.__new__(Message)
        self.messages.put_for(self.share, key, message, MESSAGE_BYTES)
    pause: int64_t = self.now - message.time if message.mac else MEMORY
    if pause < COPY:
        return False
    if message.mac != claim.mac:
        pause = self.now - message.former_time if message.former_mac == claim.mac else MEMORY
        message.former_mac, message.former_time = message.mac, message.time
    message.mac, message.time = claim.mac, self.now
    if pause > PAUSE or kind == notes.DEFERS:
        return False
    if kind == notes.TELLS:
        message = self.messages.get(key_of(self, notes.ASKS, other, host))
        return message is None or message.mac == claim.mac or self.now - message.time > ANSWERING
    one: Claim
    if kind == notes.ASKS:  # retries for a neighbour that has gone are needed
        for one in claims_to(self, other) if pause <= PAUSE_OF_REQUESTS else []:
            if one.mac != claim.mac and self.now - one.used <= PAUSE_OF_REQUESTS:
                return True
        return False
    for one in claims_to(self, host):  # an owner defends its address (RFC 5227)
        if one is not claim and (self.now - one.used < COPY or self.now - one.pushed < DEFENDING):
            return False
    return True


@cython.cfunc
def weigh(self: Addresses, claim: Claim, rival: Claim, rank: cython.int) -> str | None:
    """None if the claim is innocent, why it is in doubt, or an empty text if it is spoofing."""
    run: Run = claim.run(rank)
    is_reply: cython.bint = rank == 2
    is_senior: cython.bint = claim.first <= rival.first
    is_settled: cython.bint = run.began - claim.first > SETTLING or (
        not is_reply and rival.first - claim.first > LONG_ALONE
    )
    binding: Binding = self.stations.binding_of(cython.address(claim.host))
    is_leased: cython.bint = binding is not None and binding.is_leased and binding.via == claim.mac
    if claim.is_owner or is_leased or (is_senior and is_settled):
        return None
    rivals_rank: cython.int = -1
    at: cython.int
    for at in range(3):
        if rival.run(at).count >= FEW and self.now - rival.run(at).last <= PAUSE:
            rivals_rank = at
    is_in_use: cython.bint = rival.used >= run.start
    if rivals_rank + is_senior > rank or run.count < (FEW if is_reply and is_in_use else SEVERAL):
        return None
    # A host that is moved to an address in use leaves its old one, and both announce the new one.
    since: int64_t = run.start if rank == 1 and rival.announced >= run.start else 0
    if not has_other_address(self, claim, rival, since):
        if is_senior or not is_in_use or run.count < (MANY if is_reply else SEVERAL):
            return None
        return "" if is_reply and rivals_rank < rank else CONFLICT
    if is_reply:
        return ""
    if is_in_use:
        return CONFLICT if rivals_rank == rank else ""
    return FAILOVER if rank == 1 and run.count >= MANY else None


@cython.cfunc
def rival_of(self: Addresses, claim: Claim) -> Claim | None:
    """The MAC that has lately used the address and would get its traffic; the first of several."""
    rival: Claim | None = None
    one: Claim
    for one in claims_to(self, cython.address(claim.host)):
        is_ally: cython.bint = one is claim or claim.given in (one.mac, one.given)
        if is_ally or self.now - one.heard >= MEMORY:
            continue
        if rival is None or one.first < rival.first:
            rival = one
    return rival


@cython.cfunc
def has_other_address(self: Addresses, claim: Claim, rival: Claim, since: int64_t) -> cython.bint:
    """Two interfaces of one host share all of theirs, and a host in a conflict has only the one."""
    shared: Claim
    one: Claim
    for one in claims_by(self, claim.mac):
        is_alike: cython.bint = one.host.version == claim.host.version
        if not is_alike or one.used < since or is_self_assigned(cython.address(one.host)):
            continue
        for shared in claims_to(self, cython.address(one.host)):
            if shared.mac == rival.mac:
                break
        else:
            return True
    return False


@cython.cfunc
def restore(self: Addresses, claim: Claim, rival: Claim) -> None:
    """The inventory's binding returns to the owner, and does not lapse while the attack lasts."""
    host: cython.pointer[Host] = cython.address(claim.host)
    binding: Binding = self.stations.binding_of(host)
    rival.is_owner = True
    if binding is None:
        return
    if binding.via == claim.mac:
        owner: Station = self.stations.find_or_add(rival.mac, True, self.now)
        binding = self.stations.bind(owner, host, rival.mac, True, self.now)
        binding.is_direct = binding.is_near = True
        owner.via, self.restored = rival.mac, rival.mac
    if binding.via == rival.mac:
        binding.heard, binding.is_proven = self.now, True


@cython.cfunc
def claims_to(self: Addresses, host: cython.pointer[Host]) -> list[Any]:
    """With that of the MAC whose IP packets the link has seen. The link itself knows no VLANs."""
    binding: Binding = self.stations.binding_of(host)
    if binding is not None and binding.is_direct:
        is_here: cython.bint = self.speakers.get(scramble(self.link + binding.via)) is not None
        if is_here or not self.has_several_links:
            adopt(self, binding)
    return self.claims.get(hash_host(self.link, host)) or []


@cython.cfunc
def claims_by(self: Addresses, mac: uint64_t) -> list[Any]:
    """Those of the last hour, with the addresses that it uses in IP packets."""
    station: Station = self.stations.find(mac)
    binding: Binding
    for binding in station.bindings.values() if station is not None else ():
        if binding.is_direct and binding.via == mac:
            adopt(self, binding)
    claims: list[Any] = self.speakers.get(scramble(self.link + mac)) or []
    return [one for one in claims if self.now - cython.cast(Claim, one).heard < MEMORY]


@cython.cfunc
def adopt(self: Addresses, binding: Binding) -> None:
    if self.now - binding.heard < MEMORY and binding.is_proven:
        claim: Claim = find_or_add(self, cython.address(binding.host), binding.via)
        claim.first, claim.heard = min(claim.first, binding.heard), max(claim.heard, binding.heard)
        claim.used = max(claim.used, binding.used)


@cython.cfunc
def claim_of(self: Addresses, host: cython.pointer[Host], mac: uint64_t) -> Claim:
    claims_to(self, host)  # so that an owner whom the link knows comes first
    return find_or_add(self, host, mac)


@cython.cfunc
def find_or_add(self: Addresses, host: cython.pointer[Host], mac: uint64_t) -> Claim:
    key: uint64_t = hash_host(self.link, host)
    claims: list[Any] = self.claims.get(key) or []
    claim: Claim
    for claim in claims:
        if claim.mac == mac:
            return claim
    binding: Binding = self.stations.binding_of(host)
    claim = Claim.__new__(Claim)
    claim.host, claim.mac, claim.given, claim.first = host[0], mac, mac, self.now
    claim.runs = NO_RUNS
    claim.is_owner = binding is not None and binding.is_proven and binding.via == mac
    add(self, self.claims, key, claim, MAX_RIVALS)
    add(self, self.speakers, scramble(self.link + mac), claim, MAX_OF_A_MAC)
    return claim


@cython.cfunc
def add(self: Addresses, table: Recent, key: uint64_t, claim: Claim, most: cython.int) -> None:
    """A full list keeps its first half, unless one of those has long been silent."""
    claims: list[Any] = table.get(key) or []
    if len(claims) >= most:
        at: cython.int = 0
        while at < most // 2 and self.now - cython.cast(Claim, claims[at]).heard < MEMORY:
            at += 1
        del claims[at]
    claims.append(claim)
    table.put_for(self.share, key, claims, len(claims) * CLAIM_BYTES)


@cython.cfunc
def key_of(
    self: Addresses, kind: cython.int, host: cython.pointer[Host], other: cython.pointer[Host]
) -> uint64_t:
    return hash_host(hash_host(self.link + kind, host), other)


@cython.cfunc
def worth_of(claim: Claim, version: cython.int) -> int64_t:
    """As a device's own address."""
    is_usual: cython.bint = not is_self_assigned(cython.address(claim.host))
    return claim.heard + MEMORY * (2 * (claim.host.version == version) + is_usual)


@cython.cfunc
def is_self_assigned(host: cython.pointer[Host]) -> cython.bint:
    """In 169.254.0.0/16, which many hosts use beside their address, or before it."""
    return host.version == 4 and host.address.low >> 16 == 0xA9FE
