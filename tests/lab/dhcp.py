"""Leases between a real server, dnsmasq, and a real client, BusyBox's udhcpc."""

from tests.lab.addresses import GATEWAY_NUMBER, LAN
from tests.lab.namespace import Namespace
from tests.lab.network import Host
from tests.lab.serving import write_lines

_ON_A_LEASE = """[ "$1" = bound ] || exit 0
ip -4 address flush dev "$interface"
ip address add "$ip/$mask" dev "$interface"
ip route add default via "$router"
"""


def mac_of(node: Namespace, interface: str = "eth0") -> str:
    return node.run("cat", f"/sys/class/net/{interface}/address").stdout.strip()


def leasing(address: str) -> list[str]:
    """The settings of a dnsmasq on the gateway that has this one address to give."""
    return [f"dhcp-range={address},{address},1h", "dhcp-authoritative", "no-ping", "leasefile-ro"]


def take_lease(host: Host, name: bytes) -> None:
    """The host says its name, takes its new address, and uses the gateway as its resolver."""
    script = write_lines(host.new_folder("udhcpc") / "script", "#!/bin/sh", _ON_A_LEASE)
    script.chmod(0o755)
    once = "--foreground", "--quit", "--now", "--timeout=1", "--retries=10"
    host.run("busybox", "udhcpc", *once, "-i", "eth0", "-s", script, "-x", f"0x0c:{name.hex()}")
    host.ipv4 = host.run("ip", "-4", "-brief", "address", "show", "eth0").stdout.split()[2]
    host.ipv4 = host.ipv4.partition("/")[0]
    host.use_resolver(LAN.ipv4(GATEWAY_NUMBER))
