"""The detector of `spoofing`: it makes one finding of each device's verdicts in a protocol."""

from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address
from typing import Any

from nidsd.daemon.config.rules import PROTOCOLS
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.detection.spoofing.judge import ClaimJudge
from nidsd.daemon.detection.spoofing.verdict import Verdict
from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.wording import counted, duration
from nidsd.features.addresses import Address, least_network, mac_text
from nidsd.features.flow_key import DEVICE, INSIDE, TARGET_INSIDE, FlowKey
from nidsd.features.protocols import ICMPV6, UDP
from nidsd.features.units import HOUR, MINUTE, SECOND

# In this time a spoofer that forwards traffic asks from its own address, or a doubt is settled.
GATHERING = 10 * SECOND
QUIET_OF_CLAIMS = 10 * MINUTE
QUIET_OF_OFFERS = 12 * HOUR  # a rogue server speaks only when a client asks
MAX_TARGETS = 256  # that a finding counts, in 150 kB
SHOWN = 2  # of them in its summary: both ends of one conversation

# By the facts: the protocol, the ports, the ICMP type, Wireshark's filter and a message's name.
KINDS = {
    "arp": (PROTOCOLS["arp"], 0, 0, 0, "arp", "ARP message"),
    "ndp": (ICMPV6, 0, 0, 136, "icmpv6", "neighbour discovery message"),
    "router_advertisement": (ICMPV6, 0, 0, 134, "icmpv6.type == 134", ""),
    "dhcp": (UDP, 67, 68, 0, "dhcp", ""),
    "dhcpv6": (UDP, 547, 546, 0, "dhcpv6", ""),
}


@dataclass(eq=False)
class Case:
    """The latest verdict on each address that one device has attacked."""

    latest: Verdict
    start: int
    last: int
    skew: int
    packets: int = 0
    verdicts: dict[Address, Verdict] = field(default_factory=dict)

    def add(self, verdict: Verdict, now: int) -> None:
        earlier = self.verdicts.get(verdict.target)
        if earlier or len(self.verdicts) < MAX_TARGETS:
            self.verdicts[verdict.target] = verdict
            counted_already = earlier.packets if earlier and earlier.start == verdict.start else 0
            self.packets += verdict.packets - counted_already
        self.latest, self.last = verdict, now

    def __call__(self) -> Evidence:
        latest, verdicts = self.latest, list(self.verdicts.values())
        protocol, source_port, port, icmp_type, display, noun = KINDS[latest.facts]
        target, mac = verdicts[0].target, mac_text(latest.mac)
        # Without an address of its own it gets none, so that nobody blocks or mutes its victim's.
        own = latest.own or (IPv4Address(0) if target.version == 4 else IPv6Address(0))
        flow = FlowKey(own, source_port, target, port, protocol, icmp_type)._replace(
            interface=latest.interface, sender=latest.mac | DEVICE | INSIDE | TARGET_INSIDE
        )
        summary = f"{mac} {latest.words}"
        if noun:
            summary = f"{mac} {', and '.join(one.words for one in verdicts[:SHOWN])}"
            summary += f", and {len(verdicts) - SHOWN:,} more" * (len(verdicts) > SHOWN)
            lasted = duration((self.last - self.start) / SECOND)
            summary += f", with {counted(self.packets, f'repeated {noun}')} in {lasted}"
        since = max((self.start - self.skew) // SECOND - MINUTE // SECOND, 0)
        fields = {"filter": f"{display} && eth.src == {mac} && frame.time_epoch >= {since}"}
        rank = 0.5 if latest.doubt else 1
        details = Details(latest.facts, summary, latest.doubt, rank, fields=lambda: fields)
        span = self.start, self.last
        return evidence_of(flow, details, span, packets=self.packets, answered=0)._replace(
            targets=len(verdicts),
            target_network=least_network(self.verdicts),
            top_targets=tuple((one.target, one.packets) for one in verdicts),
        )


class Spoofing(Detector):
    """The detector of `spoofing`."""

    max_open = 64

    def claim_judge(self, link: Any) -> ClaimJudge:
        return ClaimJudge(self._add, link.stations, link.routers)

    def _add(self, verdict: Verdict) -> None:
        key, now = (verdict.link, verdict.mac, verdict.facts), self.inventory.now
        found: Any = self.open_under(key)
        if found and found.is_lead == bool(verdict.doubt):
            found.gather.add(verdict, now)
        elif not found or found.is_lead:
            case = Case(verdict, verdict.start, now, self.inventory.skew)
            case.add(verdict, now)
            is_of_claims = verdict.facts in ("arp", "ndp")
            quiet = QUIET_OF_CLAIMS if is_of_claims else QUIET_OF_OFFERS
            found = Behaviour(key, "spoofing", case, quiet, is_lead=bool(verdict.doubt))
            found.origin, found.is_of_one_peer = verdict.mac, False
            found.gathering = GATHERING * (found.is_lead or (is_of_claims and not verdict.own))
            self.open(found)
