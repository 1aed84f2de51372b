"""The lab's topology.

    LAN hosts -- bridge -- lan0 [gateway] wan0 -- (delay) -- bridge -- WAN hosts

The bridges live in a namespace of their own and every link is made inside the lab, so nothing
touches the machine's network. The gateway has no default route, so no packet has a way out.
As on a switched network, the gateway does not see what two hosts of one side say to each other.
"""

import math
import re
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from tests.lab.addresses import GATEWAY_NUMBER, HOST_NUMBERS, LAN, WAN, Prefix, Side
from tests.lab.delay import join_with_delay
from tests.lab.namespace import Namespace
from tests.lab.process import wait_until

_OFFLOADS = ("rx", "tx", "sg", "tso", "gso", "gro")
_LOSS_STEPS = 1_000_000
_GRO_HOLD_NANOSECONDS = 200_000

_SWITCH_SETTINGS = ("net.ipv6.conf.default.disable_ipv6=1",)  # it must add no packets of its own
_NODE_SETTINGS = (
    "net.ipv6.conf.default.accept_dad=0",  # addresses work at once
    "net.ipv6.conf.default.router_solicitations=0",
)
_HOST_SETTINGS = (
    *_NODE_SETTINGS,
    "net.ipv4.ip_forward=0",  # a new namespace inherits the machine's value
    "net.ipv6.ip_nonlocal_bind=1",  # IPv6 needs it to bind within an owned prefix
)
_GATEWAY_SETTINGS = (*_NODE_SETTINGS, "net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1")


class Host(Namespace):
    """A machine with one interface, eth0, whose default route is the gateway."""

    def __init__(
        self, name: str, lab_folder: Path, time_limit: float, side: Side, number: int
    ) -> None:
        super().__init__(name, lab_folder, time_limit)
        self.ipv4 = side.ipv4(number)
        self.ipv6 = side.ipv6(number)

    def ignore(self, match: str = "") -> None:
        """Drop arriving packets that match, in nft's words. Neighbours can still find the host."""
        hook = "input priority filter"
        self.add_rule(
            "filter", hook, "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept"
        )
        self.add_rule("filter", hook, f"{match} drop")


class Lab:
    """A gateway between a LAN and a WAN. Leaving the `with` block removes all of it.

    offloads: let senders and receivers merge TCP segments into frames above the MTU.
    nat: hide the LAN's IPv4 addresses behind the gateway's WAN address. IPv6 stays routed.
    loss: the share of forwarded packets, from 0 to 1, that the gateway drops in each direction.
    delay_ms, jitter_ms: added to each direction of the gateway's WAN link.
    mirror: let the gateway's LAN interface see what LAN hosts say to each other, too.
    time_limit: seconds after which a background process is killed, unless it sets its own.
    """

    gateway: Namespace

    def __init__(
        self,
        *,
        offloads: bool = False,
        nat: bool = False,
        loss: float = 0,
        delay_ms: float = 0,
        jitter_ms: float = 0,
        mirror: bool = False,
        time_limit: float = 300,
    ) -> None:
        if not 0 <= loss <= 1:
            raise ValueError("loss must be between 0 and 1")
        if not 0 <= jitter_ms <= delay_ms:
            raise ValueError("jitter must be between 0 and the delay")
        self._offloads = offloads
        self._nat = nat
        self._loss = loss
        self._delay_ms = delay_ms
        self._jitter_ms = jitter_ms
        self._mirror = mirror
        self._time_limit = time_limit
        self._free_numbers = {LAN: list(HOST_NUMBERS), WAN: list(HOST_NUMBERS)}
        self._owned: list[Prefix] = []
        self._teardown = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._build()
        except BaseException:
            self._teardown.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._teardown.close()

    def lan_host(self, name: str, *, number: int | None = None, owns: Iterable[str] = ()) -> Host:
        """Add a host at 192.168.1.`number` and fd00:1::`number`, by default the next from 10.

        `owns` lists further addresses or prefixes, all of which it answers on and may send from.
        """
        return self._add_host(LAN, name, number, owns)

    def wan_host(self, name: str, *, number: int | None = None, owns: Iterable[str] = ()) -> Host:
        """Like `lan_host`, at 203.0.113.`number` and 2001:db8:1::`number`."""
        return self._add_host(WAN, name, number, owns)

    def add_lan_addresses(self, host: Host, count: int) -> list[str]:
        """Give a LAN host further IPv4 addresses on the link itself, where ARP looks for them."""
        added = [LAN.ipv4(self._claim_number(LAN, None)) for _ in range(count)]
        host.ip(*(f"address add {address}/32 dev eth0" for address in added))
        return added

    def _build(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="nidsd-lab-")
        self._folder = Path(self._teardown.enter_context(folder))
        self._folder.chmod(0o755)
        self._switch = Namespace("switch", self._folder, self._time_limit)
        self._adopt(self._switch, _SWITCH_SETTINGS)
        self.gateway = Namespace("gateway", self._folder, self._time_limit)
        self._adopt(self.gateway, _GATEWAY_SETTINGS)

        self._add_bridge(LAN.name)
        self._add_bridge(WAN.name)
        if self._mirror:  # a bridge that remembers no address sends every frame to every port
            self._switch.ip(f"link set {LAN.name} type bridge ageing_time 0")
        uplink = WAN.name
        if self._delay_ms:
            uplink = "uplink"
            self._add_bridge(uplink)
            join_with_delay(self._switch, uplink, WAN.name, self._delay_ms, self._jitter_ms)
        self._plug(self.gateway, LAN.interface, LAN.name, LAN, GATEWAY_NUMBER)
        self._plug(self.gateway, WAN.interface, uplink, WAN, GATEWAY_NUMBER)
        if self._delay_ms and self._offloads:
            self._merge_delayed_frames()

        if self._nat:
            masquerade = f'meta nfproto ipv4 iifname "{LAN.interface}" oifname "{WAN.interface}"'
            self.gateway.add_rule("nat", "postrouting priority srcnat", f"{masquerade} masquerade")
        if self._loss:
            last_dropped = math.ceil(self._loss * _LOSS_STEPS) - 1
            drop = f"numgen random mod {_LOSS_STEPS} <= {last_dropped} drop"
            self.gateway.add_rule("filter", "forward priority filter", drop)

    def _add_host(self, side: Side, name: str, number: int | None, owns: Iterable[str]) -> Host:
        if not re.fullmatch(r"[a-z][a-z0-9-]*", name) or (self._folder / name).exists():
            raise ValueError(f"{name!r} is taken or is no host name")
        prefixes = self._claim_prefixes(side, owns)
        number = self._claim_number(side, number)
        host = Host(name, self._folder, self._time_limit, side, number)
        self._adopt(host, _HOST_SETTINGS)
        self._plug(host, "eth0", side.name, side, number)
        host.ip(
            f"route add default via {side.ipv4(GATEWAY_NUMBER)}",
            f"route add ::/0 via {side.ipv6(GATEWAY_NUMBER)}",
            *(f"route add local {prefix} dev lo" for prefix in prefixes),
        )
        if prefixes:
            next_hop = {4: host.ipv4, 6: host.ipv6}
            self.gateway.ip(
                *(f"route add {prefix} via {next_hop[prefix.version]}" for prefix in prefixes)
            )
        return host

    def _claim_prefixes(self, side: Side, texts: Iterable[str]) -> list[Prefix]:
        prefixes = [side.routed_prefix(text) for text in texts]
        for prefix in prefixes:
            if any(prefix.overlaps(owned) for owned in self._owned):
                raise ValueError(f"{prefix} overlaps what another host owns")
        self._owned += prefixes
        return prefixes

    def _claim_number(self, side: Side, wanted: int | None) -> int:
        free = self._free_numbers[side]
        if not free:
            raise ValueError(f"the {side.name} is full: let one host own a prefix instead")
        number = free[0] if wanted is None else wanted
        if number not in free:
            raise ValueError(f"host number {number} is taken or outside {HOST_NUMBERS}")
        free.remove(number)
        return number

    def _adopt(self, namespace: Namespace, settings: Iterable[str]) -> None:
        self._teardown.callback(namespace.close)
        namespace.run("sysctl", "--write", *settings)
        namespace.ip("link set lo up")

    def _add_bridge(self, name: str) -> None:
        self._switch.ip(f"link add {name} up type bridge mcast_snooping 0")

    def _plug(self, node: Namespace, interface: str, bridge: str, side: Side, number: int) -> None:
        port = _port_name(side, number)
        self._switch.add_veth(port, node, interface)
        self._switch.ip(f"link set {port} master {bridge} up")
        state = "on" if self._offloads else "off"
        features = [word for feature in _OFFLOADS for word in (feature, state)]
        self._switch.run("ethtool", "--features", port, *features)
        node.run("ethtool", "--features", interface, *features)
        node.ip(
            f"address add {side.ipv4(number)}/{side.link_ipv4.prefixlen} dev {interface}",
            f"address add {side.ipv6(number)}/{side.link_ipv6.prefixlen} dev {interface} nodad",
            f"link set {interface} up",
        )

        # The kernel may take a second to notice a carrier, and drops frames until then.
        def link_works() -> bool:
            return (
                "state UP" in node.run("ip", "link", "show", interface).stdout
                and "state UP" in self._switch.run("ip", "link", "show", port).stdout
            )

        wait_until(link_works, f"the link of {node.name}")

    def _merge_delayed_frames(self) -> None:
        """Make the gateway merge again, as a network card would, what the delay line cut up."""
        # A veth applies GRO only if its peer has no TSO, and only to frames that it holds back.
        self._switch.run("ethtool", "--features", _port_name(WAN, GATEWAY_NUMBER), "tso", "off")
        hold_time = f"/sys/class/net/{WAN.interface}/gro_flush_timeout"
        self.gateway.run("tee", hold_time, input=str(_GRO_HOLD_NANOSECONDS))


def _port_name(side: Side, number: int) -> str:
    return f"{side.name}-{number}"
