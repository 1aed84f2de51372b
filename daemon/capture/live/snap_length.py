"""The end of the kernel's program, which says how much of an accepted packet is copied.

It keeps more of whatever `protocol_of` in features/names/reader.pxd may read, and of a router
advertisement. The kernel remembers nothing between packets, so the later segment of a hello or a
request is known by its shape alone: it is short of full size, ends a write, begins a further
handshake record or holds the version that a hello has near its start; and it begins no encrypted
TLS record.

A load beyond the end would lose the packet. So only packets longer than HEADERS are looked at, and
no load reaches that far. The register X is the offset of the header in hand.
"""

from nidsd.daemon.capture.live import instructions as bpf
from nidsd.daemon.capture.live.instructions import Instruction, Step
from nidsd.features.ring.selection import WHOLE

HEADERS = 384  # all those of a packet in two tunnels
WITH_MESSAGE = HEADERS + 4096  # the reader's MAX_MESSAGE
LEAST_FULL_SEGMENT = 1200  # the least MTU of IPv6 leaves 1,208 bytes
MOST_FULL_SEGMENT = 1460  # more than this has been merged by offloads

IPV4, IPV6, PPPOE, TAGS = 0x0800, 0x86DD, 0x8864, (0x8100, 0x88A8, 0x9100)
MAX_TAGS = 2  # besides the one that the kernel has taken off
TCP, UDP, IPV6_EXTENSIONS = 6, 17, (0, 43, 44, 51, 60)
ICMPV6, ROUTER_ADVERTISEMENT = 58, 134
TCP_PORTS, UDP_PORTS = (53,), (53, 5353, 67, 68, 546)
UDP_HEADER = 8
QUIC_FORM = 0xB0  # the bits of the first byte that give the header's form and the packet's type
QUIC_INITIALS = {1: 0x80, 0x6B3343CF: 0x90}  # those bits, by version
PUSH = 0x08
TLS_HANDSHAKE, TLS_DATA = 0x1603, 0x170303
SERVER_HELLO = 0x0200  # its type, and the top of its length
HELLO_VERSION, VERSION_AT = 0x0303, 9
METHODS = (b"GET ", b"POST", b"HEAD", b"PUT ", b"OPTI", b"DELE", b"PATC", b"CONN")


def snap_program(reads_names: bool, keeps_whole: bool) -> list[Instruction]:
    if keeps_whole:
        return bpf.assemble([Step(bpf.RETURN, WHOLE)])
    cut, keep = Step(bpf.RETURN, HEADERS), Step(bpf.RETURN, WITH_MESSAGE)
    if not reads_names:
        return bpf.assemble([cut])
    is_long = Step(bpf.LOAD_LENGTH), Step(bpf.JUMP_IF_ABOVE, HEADERS, otherwise="cut")
    layers = *_link(), *_ip(), *_transport(), *_tcp_payload()
    return bpf.assemble([*is_long, *layers, "cut", cut, "keep", keep])


def _link() -> list[Step | str]:
    """A device with no Ethernet header shows its packets from the IP header on."""
    lines: list[Step | str] = [
        Step(bpf.SET_X, 0),
        Step(bpf.LOAD, bpf.HARDWARE),
        *_if_among((bpf.HARDWARE_ETHERNET, bpf.HARDWARE_LOOPBACK), "0 tags", otherwise="ip"),
    ]
    for tags in range(MAX_TAGS + 1):
        end = 14 + 4 * tags
        lines += [
            f"{tags} tags",
            Step(bpf.LOAD_U16, end - 2),
            Step(bpf.SET_X, end),
            *_if_among((IPV4, IPV6), "ip"),
            *(_if_among(TAGS, f"{tags + 1} tags") if tags < MAX_TAGS else ()),
            Step(bpf.SET_X, end + 8),
            Step(bpf.JUMP_IF_EQUAL, PPPOE, "ip", "cut"),
        ]
    return lines


def _ip() -> list[Step | str]:
    """Leaves the protocol in A. Extension headers are rare, so what has one is kept unread."""
    return [
        "ip",
        Step(bpf.LOAD_U8_AT_X, 0),
        Step(bpf.SHIFT_RIGHT, 4),
        Step(bpf.JUMP_IF_EQUAL, 4, "ipv4"),
        Step(bpf.JUMP_IF_EQUAL, 6, otherwise="cut"),
        Step(bpf.LOAD_U8_AT_X, 6),
        *_if_among(IPV6_EXTENSIONS, "keep"),
        Step(bpf.STORE),
        Step(bpf.X_TO_A),
        Step(bpf.ADD, 40),
        Step(bpf.JUMP, then="past ip"),
        "ipv4",
        Step(bpf.LOAD_U16_AT_X, 6),
        Step(bpf.JUMP_IF_BITS, 0x1FFF, "cut"),  # a later fragment
        Step(bpf.LOAD_U8_AT_X, 9),
        Step(bpf.STORE),
        Step(bpf.LOAD_U8_AT_X, 0),
        Step(bpf.AND, 0x0F),
        Step(bpf.SHIFT_LEFT, 2),
        Step(bpf.ADD_X),
        "past ip",
        Step(bpf.A_TO_X),
        Step(bpf.RECALL),
    ]


def _transport() -> list[Step | str]:
    """Stores TCP's flags."""
    return [
        Step(bpf.JUMP_IF_EQUAL, TCP, "tcp"),
        Step(bpf.JUMP_IF_EQUAL, UDP, "udp"),
        Step(bpf.JUMP_IF_EQUAL, ICMPV6, otherwise="cut"),
        Step(bpf.LOAD_U8_AT_X, 0),
        Step(bpf.JUMP_IF_EQUAL, ROUTER_ADVERTISEMENT, "keep", "cut"),
        "udp",
        *_keep_ports(UDP_PORTS),
        *_quic(),
        "tcp",
        *_keep_ports(TCP_PORTS),
        Step(bpf.LOAD_U16_AT_X, 12),
        Step(bpf.STORE),
        Step(bpf.SHIFT_RIGHT, 12),
        Step(bpf.SHIFT_LEFT, 2),
        Step(bpf.ADD_X),
        Step(bpf.A_TO_X),
    ]


def _quic() -> list[Step | str]:
    """An Initial packet can be decrypted only if it is whole."""
    lines: list[Step | str] = [Step(bpf.LOAD_U32_AT_X, UDP_HEADER + 1)]
    for version, bits in QUIC_INITIALS.items():
        lines += [
            Step(bpf.JUMP_IF_EQUAL, version, otherwise=f"not QUIC {version}"),
            Step(bpf.LOAD_U8_AT_X, UDP_HEADER),
            Step(bpf.AND, QUIC_FORM),
            Step(bpf.JUMP_IF_EQUAL, bits, "keep", "cut"),
            f"not QUIC {version}",
        ]
    return [*lines, Step(bpf.JUMP, then="cut")]


def _tcp_payload() -> list[Step | str]:
    return [
        Step(bpf.LOAD_U32_AT_X, 0),
        *_if_among(tuple(map(int.from_bytes, METHODS)), "keep"),
        Step(bpf.SHIFT_RIGHT, 8),
        Step(bpf.JUMP_IF_EQUAL, TLS_DATA, "cut"),
        Step(bpf.SHIFT_RIGHT, 8),
        Step(bpf.JUMP_IF_EQUAL, TLS_HANDSHAKE, otherwise="later segment"),
        Step(bpf.LOAD_U16_AT_X, 5),
        Step(bpf.JUMP_IF_EQUAL, SERVER_HELLO, otherwise="keep"),
        "later segment",
        Step(bpf.LOAD_LENGTH),
        Step(bpf.SUBTRACT_X),
        Step(bpf.JUMP_IF_ABOVE, MOST_FULL_SEGMENT, "after a few bytes"),
        Step(bpf.JUMP_IF_ABOVE, LEAST_FULL_SEGMENT - 1, otherwise="keep"),
        Step(bpf.RECALL),
        Step(bpf.JUMP_IF_BITS, PUSH, "keep"),
        "after a few bytes",
        *(step for at in range(VERSION_AT) for step in _keep_if_version(at)),
    ]


def _keep_if_version(at: int) -> list[Step]:
    return [Step(bpf.LOAD_U16_AT_X, at), Step(bpf.JUMP_IF_EQUAL, HELLO_VERSION, "keep")]


def _keep_ports(ports: tuple[int, ...]) -> list[Step]:
    sender, receiver = Step(bpf.LOAD_U16_AT_X, 0), Step(bpf.LOAD_U16_AT_X, 2)
    return [sender, *_if_among(ports, "keep"), receiver, *_if_among(ports, "keep")]


def _if_among(values: tuple[int, ...], then: str, otherwise: str = "") -> list[Step]:
    tests = [Step(bpf.JUMP_IF_EQUAL, value, then) for value in values]
    return [*tests[:-1], tests[-1]._replace(otherwise=otherwise)]
