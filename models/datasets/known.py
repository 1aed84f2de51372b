"""The published datasets: how each is recognised, and what must be known to use it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nidsd.features.context.feature_names import GATEWAY_FEATURES
from nidsd.features.rows.layouts import LAYOUTS

_FEATURES = {name: one.features for name, one in LAYOUTS.items()} | {"gateway": GATEWAY_FEATURES}


def key_of(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def keys_of(names: str) -> frozenset[str]:
    return frozenset(map(key_of, names.split()))


IDENTIFIERS = keys_of(
    "id index flow_id community_id timestamp time stime ltime StartTime LastTime src_ip dst_ip"
    " source_ip destination_ip dest_ip src_addr dst_addr saddr daddr smac dmac"
)
LEAKY = keys_of("verdict score attempted_category")
# Columns that say which flow a row is, or what was made of it, and that may be inputs as well.
DESCRIPTIVE = keys_of(
    "src_port source_port sport dst_port dest_port destination_port dport dsport protocol proto"
    " ip_prot ts uid id.orig_h id.orig_p id.resp_h id.resp_p ipv4_src_addr ipv4_dst_addr"
    " l4_src_port l4_dst_port row class verdict score"
)
_SOURCE_PORT = keys_of("src_port source_port")
_FAULTY = (
    "its flag counts stop at 1 and are in the wrong columns, its lengths count Ethernet padding"
    " as payload, and its flows run on past their end"
)


class Kind(NamedTuple):
    """A known dataset or layout: how its header is recognised, and how to treat its columns."""

    name: str
    signature: frozenset[str]  # columns that it always has
    labels: tuple[str, ...] = ("label",)  # joined, if there are several
    identifiers: frozenset[str] = frozenset()
    leaky: frozenset[str] = frozenset()
    layout: str | None = None  # whose names its columns are given
    # Columns that nidsd does not compute, or not as this dataset has them.
    unservable: frozenset[str] = frozenset()
    mismatch: str = ""  # why its model must not be given nidsd's flows
    caveat: str = ""  # or what to know when it is


_DDOS_2019 = Kind(
    "CIC-DDoS2019",
    keys_of("total_fwd_packets inbound"),
    identifiers=_SOURCE_PORT | keys_of("SimillarHTTP"),
    leaky=keys_of("inbound"),
    layout="cic",
    mismatch=_FAULTY,
)
KINDS = (
    Kind(
        "gateway layout",
        keys_of("observed_at solicited"),
        identifiers=keys_of("src_port dst_port ip_prot observed_at solicited"),
        layout="gateway",
    ),
    Kind("Lycos-IDS2017 layout", keys_of("fwd_pkt_hdr_len_min src_port"), layout="lycos"),
    Kind("LycoS-Unicas-IDS2018", keys_of("fwd_pkt_hdr_len_min"), layout="lycos"),
    Kind(
        "CIC-IDS2017, corrected",
        keys_of("total_fwd_packet total_tcp_flow_time"),
        identifiers=_SOURCE_PORT,
        layout="cic",
        unservable=keys_of(
            "fwd_rst_flags bwd_rst_flags icmp_code icmp_type total_tcp_flow_time"
            " subflow_fwd_packets subflow_fwd_bytes subflow_bwd_packets subflow_bwd_bytes"
        ),
        caveat="its flows include the packets after the first FIN, and nidsd's end with it",
    ),
    Kind(
        "CICFlowMeter 4 layout",
        keys_of("total_fwd_packet"),
        identifiers=_SOURCE_PORT,
        layout="cic",
        caveat="unless nidsd wrote that table, its faults are not in nidsd's flows",
    ),
    Kind(
        "cicflowmeter layout",
        keys_of("tot_fwd_pkts cwr_flag_count"),
        identifiers=_SOURCE_PORT,
        layout="cicflowmeter",
        caveat="unless nidsd wrote that table, its faults are not in nidsd's flows",
    ),
    Kind(
        "CSE-CIC-IDS2018",
        keys_of("tot_fwd_pkts"),
        identifiers=_SOURCE_PORT,
        layout="cic",
        mismatch=_FAULTY,
    ),
    _DDOS_2019,
    # Copies of it often lack one of its two columns.
    _DDOS_2019._replace(signature=keys_of("total_fwd_packets SimillarHTTP")),
    Kind(
        "CIC-IDS2017 or CICAndMal2017",
        keys_of("total_fwd_packets"),
        identifiers=_SOURCE_PORT,
        layout="cic",
        mismatch=_FAULTY,
    ),
    Kind(
        "ISCXTor2016",
        keys_of("source_ip flow_iat_mean idle_min"),
        leaky=keys_of("source_port destination_port"),
        layout="cic",
        mismatch="its flows are cut after as little as 10 s, and nidsd's after 120 s",
    ),
    Kind(
        "Bot-IoT",
        keys_of("saddr stddev category subcategory"),
        labels=("category", "subcategory"),
        identifiers=keys_of("pkSeqID seq srcid soui doui sco dco record"),
        leaky=keys_of("attack"),
    ),
    Kind(
        "WUSTL-IIOT-2021",
        keys_of("SrcJitAct Traffic"),
        labels=("traffic",),
        leaky=keys_of("sIpId dIpId Target"),
    ),
)
OTHER = Kind("a table of no known layout", frozenset())


def kind_of(header: Iterable[str]) -> Kind:
    keys = set(map(key_of, header))
    return next((kind for kind in KINDS if kind.signature <= keys), OTHER)


def kind_named(name: str | None) -> Kind:
    return next((kind for kind in KINDS if kind.name == name), OTHER)


# CICFlowMeter's versions spell one column in four ways, and order its words in any.
_WORDS = {
    **{"tot": "total", "totlen": "total length", "len": "length", "cnt": "count", "of": ""},
    **{"pkt": "packet", "pkts": "packet", "packets": "packet", "byts": "bytes", "blk": "bulk"},
    **{"b": "bulk", "forward": "fwd", "backward": "bwd", "source": "src", "destination": "dst"},
    **{"average": "avg", "var": "variance", "seg": "segment", "cwe": "cwr"},
}


def _words_of(name: str) -> str:
    words = (_WORDS.get(word, word) for word in re.findall("[a-z0-9]+", name.casefold()))
    return " ".join(sorted(" ".join(words).split()))


def proper_names(header: Sequence[str], kind: Kind) -> list[str]:
    """A known layout's columns get nidsd's names for them. Others lose their padding."""
    simplify = _words_of if kind.layout == "cic" else key_of
    proper = {simplify(name): name for name in _FEATURES[kind.layout]} if kind.layout else {}
    names = [re.sub(r"\.1$", "", name) if kind.layout else name for name in map(str.strip, header)]
    return [proper.get(simplify(name), name) for name in names]
