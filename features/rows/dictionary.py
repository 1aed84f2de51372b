"""The unit and meaning of every feature. docs/features.md is generated from it.

Nothing on the way from packet to verdict needs this module: import it where it is used.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nidsd.features.context.feature_names import GATEWAY_FEATURES
from nidsd.features.rows import cic
from nidsd.features.rows.lycos_names import LYCOS_FEATURES


class Entry(NamedTuple):
    """One feature's description. Its value is raised to `floor` and lowered to `cap`."""

    unit: str
    meaning: str
    cap: float | None = None
    floor: float | None = None
    note: str = ""  # what a short meaning leaves out


Entries = Iterator[tuple[str, Entry]]

_TIME = "microseconds"
_FLAG = "0 or 1"
_SIDES = {"fwd_": "forward ", "bwd_": "backward "}
_SIDES_AND_BOTH = {"": "", **_SIDES}


def _statistics(prefix: str, unit: str, values: str, sample: str = "sample") -> Entries:
    """Every statistic of some values. A layout takes those that it has."""
    yield f"{prefix}_tot", Entry(unit, f"sum of {values}")
    yield f"{prefix}_max", Entry(unit, f"maximum of {values}")
    yield f"{prefix}_min", Entry(unit, f"minimum of {values}")
    yield f"{prefix}_mean", Entry(unit, f"mean of {values}")
    yield f"{prefix}_var", Entry(f"{unit}²", f"{sample} variance of {values}")
    yield f"{prefix}_std", Entry(unit, f"{sample} standard deviation of {values}")
    yield f"{prefix}_std_of_all", Entry(unit, f"population standard deviation of {values}")


def _of_the_whole_flow() -> Entries:
    yield "src_port", Entry("port", "port of the forward side; 0 in a protocol without ports")
    yield "dst_port", Entry("port", "port of the backward side; 0 in a protocol without ports")
    yield "ip_prot", Entry("number", "IP protocol, such as 6 for TCP and 17 for UDP")
    yield "flow_duration", Entry(_TIME, "time from the first packet to the last")
    yield "down_up_ratio", Entry("ratio", "backward packets divided by forward packets")
    yield "bytes_per_s", Entry("bytes/s", "payload bytes divided by the duration")
    yield "frame_bytes_per_s", Entry("bytes/s", "frame bytes divided by the duration")
    yield from _statistics("active", _TIME, "the active periods")
    yield from _statistics("idle", _TIME, "the idle gaps")
    for flag in ("SYN", "fin", "rst", "ack", "cwr", "ece"):
        yield f"flag_{flag}", Entry("packets", f"packets with the TCP flag {flag.upper()}")


def _of_packets(key: str, side: str) -> Entries:
    """Of one side's packets, or of all."""
    packets = f"{side}packets"
    yield f"{key}pkt_cnt", Entry("packets", f"number of {packets}")
    yield f"{key}pkt_per_s", Entry("packets/s", f"{packets} divided by the duration")
    yield f"{key}non_empty_pkt_cnt", Entry("packets", f"{packets} with a payload")
    yield from _statistics(f"{key}pkt_len", "bytes", f"the payload lengths of {packets}")
    yield from _statistics(f"{key}frame", "bytes", f"the lengths of {side}frames", "population")
    yield from _statistics(f"{key}pkt_hdr_len", "bytes", f"the {side}transport header lengths")
    yield from _statistics(f"{key}ip_header", "bytes", f"the {side}IP header lengths")
    yield from _statistics(f"{key}iat", _TIME, f"the gaps between consecutive {packets}")
    for flag in ("psh", "urg"):
        yield f"{key}flag_{flag}", Entry("packets", f"{packets} with the TCP flag {flag.upper()}")


def _of_one_side(key: str, side: str) -> Entries:
    least = f"minimum of the payload lengths of {side}packets"
    yield f"{key}least_payload", Entry("bytes", least)
    yield f"{key}pkt_len_min", Entry("bytes", f"{least}; 0 unless that side sent the first packet")
    window = f"unscaled TCP window of the first {side}packet"
    missing = "0" if key == "fwd_" else "-1"
    yield f"{key}window", Entry("bytes", f"{window}; 0 if there is none, or outside TCP")
    window += f"; {missing} if there is none; -1 outside TCP"
    yield f"{key}tcp_init_win_bytes", Entry("bytes", window)
    for name, unit, what in (("bytes", "bytes", "payload bytes"), ("pkt", "packets", "packets")):
        yield f"{key}bulk_{name}_mean", Entry(unit, f"mean {what} in a {side}bulk")
        yield f"{key}subflow_{name}_mean", Entry(unit, f"mean {side}{what} in a subflow")
    rate = f"payload bytes of all {side}bulks divided by their total duration"
    yield f"{key}bulk_rate_mean", Entry("bytes/s", rate)


def _quantities() -> Entries:
    """What the rows' layouts are made of. Of two entries with one name, the later holds."""
    yield from _of_the_whole_flow()
    for key, side in _SIDES_AND_BOTH.items():
        yield from _of_packets(key, side)
    for key, side in _SIDES.items():
        yield from _of_one_side(key, side)


_SHORTEST = 0.25  # seconds
_MANY_BYTES = 1_000_000
_MANY_TURNS = 60
_MANY_PACKETS = 10_000


def _steady_lycos() -> Entries:
    for name, meaning in {
        "flow_duration": "time from the flow's first packet to its latest",
        "iat_max": "longest gap between the flow's packets",
        "idle_mean": "mean length of the flow's gaps above 5 s",
        "active_mean": "mean length of the flow's bursts before gaps above 5 s",
    }.items():
        yield name, Entry(_TIME, meaning, floor=_SHORTEST * 1e6)
    for key, peer in (("fwd", "client"), ("bwd", "server")):
        sent = f"payload that the {peer} sent"
        yield f"{key}_pkt_len_tot", Entry("bytes", sent, _MANY_BYTES, note="retransmissions count")
        yield (
            f"{key}_subflow_bytes_mean",
            Entry(
                "bytes",
                f"{sent}, on average between gaps above 1 s",
                _MANY_BYTES,
                note="the total is capped before it is divided",
            ),
        )
    yield "flag_SYN", Entry("packets", "packets of the flow with the TCP flag SYN", 8)


_STATES = {
    "is_tcp": "the flow is TCP",
    "is_udp": "the flow is UDP",
    "is_icmp": "the flow is ICMP or ICMPv6",
    "begins_with_answer": "the client began with a SYN-ACK, reset, echo reply or ICMP error",
    "begins_oddly": "the first packet is TCP with neither SYN nor ACK",
    "bare_syn": "the first packet is a SYN without TCP options",
    "syn_seen": "a TCP handshake was begun",
    "syn_answered": "the TCP handshake got as far as the server's SYN-ACK",
    "established": "the TCP handshake was completed",
    "failed": "no conversation came of the flow",
    "server_heard": "the server sent a packet",
    "client_closed": "the client was first to close, with FIN or RST",
    "server_closed": "the server was first to close, with FIN or RST",
    "client_reset": "the client sent a reset, and no new data after it",
    "server_reset": "the server sent a reset, and no new data after it",
    "window_shut": "the client advertised a TCP window of 0",
    "server_spoke_first": "the server sent data before the client did",
    "server_spoke_last": "the server sent the latest data",
}


def _conversation() -> Entries:
    for name, meaning in _STATES.items():
        yield name, Entry(_FLAG, meaning)
    for name, meaning in {
        "open_s": "time for which the connection has been open",
        "silent_s": "time for which the open connection has carried no new data",
    }.items():
        note = "0 unless it is established and not closed"
        yield name, Entry("seconds", meaning, floor=_SHORTEST, note=note)
    yield "turns", Entry("turns", "turns that client and server took to send data", _MANY_TURNS)
    wait = "longest wait for the server to answer the client's data"
    yield "longest_wait_s", Entry("seconds", wait, floor=_SHORTEST)
    yield "slow_answers", Entry("turns", "answers that took the server over 0.75 s", _MANY_TURNS)
    for peer in ("client", "server"):
        for name, which in (("first", "first"), ("last", "latest")):
            size = f"size of the {peer}'s {which} turn of data"
            yield f"{peer}_{name}_turn", Entry("bytes", size, _MANY_BYTES)
        same = f"finished turns of the {peer} of the same size as its turn before"
        yield f"{peer}_same_turns", Entry("turns", same, _MANY_TURNS)
        yield (
            f"{peer}_loose_packets",
            Entry(
                "packets",
                f"packets from the {peer} that advance no TCP stream",
                _MANY_PACKETS,
                note="1 in a TCP flow of two turns or more",
            ),
        )
    yield (
        "client_loose_per_s",
        Entry(
            "packets/s",
            "rate of the client's packets that advance no TCP stream",
            _MANY_PACKETS,
            note="since the last observation, taken as at least 1 s ago; "
            "0 unless `client_loose_packets` is above 1",
        ),
    )


# Which flows each key of the context counts.
_KEYS = {
    "source": "from this source",
    "sweep": "from this source to this port of any host",
    "pair": "from this source to the target",
    "channel": "from this source to this port of the target",
    "service": "to this port of the target",
    "target": "to the target",
}
_SPANS = {"2s": "2 seconds", "15s": "15 seconds", "4m": "4 minutes"}
_MANY_LOGINS = 30
_MANY_PLACES = 300
_MANY_FLOWS = 1500
_MANY_RECENT_PACKETS = 20_000

# What any key may count. `{}` is the key's phrase.
_COUNTS = {
    "flows_2s": Entry("flows", "flows {}", _MANY_PLACES),
    "flows_15s": Entry("flows", "flows {}", _MANY_FLOWS),
    "flows_4m": Entry("flows", "flows {}", _MANY_LOGINS),
    "failed_share_15s": Entry("share", "share of flows {} that failed"),
    "failed_share_4m": Entry("share", "share of flows {} that failed"),
    "alike_share_15s": Entry("share", "share of flows {} that matched the previous in size"),
    "alike_sessions_4m": Entry(
        "flows", "closed sessions {} that matched the previous in size", _MANY_LOGINS
    ),
    "unserved_share_15s": Entry("share", "share of flows {} that connected but were sent no data"),
    "packets_2s": Entry(
        "packets",
        "packets {} that advance no TCP stream",
        _MANY_RECENT_PACKETS,
        note="a TCP flow of two turns or more counts as one",
    ),
    "kilobytes_2s": Entry("kilobytes", "payload sent {} outside TCP", _MANY_RECENT_PACKETS),
    "open_connections": Entry("flows", "TCP connections {} that are open now", _MANY_PLACES),
    "new_host_share_4m": Entry("share", "share of flows {} that went to a new host"),
    "new_port_share_4m": Entry("share", "share of flows {} that went to a new port"),
    "new_source_share_15s": Entry("share", "share of flows {} that came from a new source"),
}
_DISTINCT = {
    "source_hosts_4m": Entry("hosts", "distinct hosts that this source contacted", _MANY_PLACES),
    "source_failed_services_4m": Entry(
        "ports", "distinct ports, of any host, on which this source failed", _MANY_PLACES
    ),
    "sweep_hosts_4m": Entry(
        "hosts", "distinct hosts that this source contacted on this port", _MANY_PLACES
    ),
    "sweep_failed_hosts_4m": Entry(
        "hosts", "distinct hosts on which this source failed at this port", _MANY_PLACES
    ),
    "pair_ports_4m": Entry(
        "ports", "distinct ports of the target that this source contacted", _MANY_PLACES
    ),
    "pair_failed_ports_4m": Entry(
        "ports", "distinct ports of the target on which this source failed", _MANY_PLACES
    ),
    "target_sources_15s": Entry("hosts", "new sources that contacted the target", _MANY_FLOWS),
}


def _context() -> Entries:
    counts = {
        f"{key}_{name}": entry._replace(meaning=entry.meaning.format(flows))
        for key, flows in _KEYS.items()
        for name, entry in _COUNTS.items()
    }
    for name, entry in (counts | _DISTINCT).items():
        span = _SPANS.get(name.rpartition("_")[2])
        yield name, entry._replace(meaning=f"{entry.meaning}, over about {span}") if span else entry


_LOAD = "percent"
_FACTS = {
    "to_web_port": Entry(_FLAG, "the server's port is one of HTTP's"),
    "to_login_port": Entry(_FLAG, "the server's port is of a service that asks for a password"),
    "from_service_port": Entry(_FLAG, "the client's port is a service's, as in a reflected answer"),
    "hop_limit_climbs": Entry(
        _FLAG, "the probes' hop limits are small and rising, as in traceroute"
    ),
    "scan_ports": Entry("score", "new ports of the target on which this source failed", 100),
    "scan_hosts": Entry("score", "new hosts on which this source failed at this port", 300),
    "scan_subnet": Entry("score", "new services of the subnet at which this source failed", 100),
    "scan_scatter": Entry(
        "score", "failures of this source at scattered hosts and ports, as in peer-to-peer", 100
    ),
    "login_tries": Entry(
        "tries", "logins by this source at this service that look like guesses", 25
    ),
    "login_sessions": Entry("flows", "small, alike sessions of this source at this service", 25),
    "login_gap_s": Entry("seconds", "usual time between those sessions", 600),
    "login_varied_share": Entry(
        "share", "share of those sessions in which the client's size differed a little"
    ),
    "flood_pair_load": Entry(_LOAD, "this source's load on the target, of a flood's", 300),
    "flood_crowd_load": Entry(_LOAD, "a crowd's load on the target, of a flood's", 300),
    "flood_prefix_load": Entry(_LOAD, "the load on the target's whole prefix, of a flood's", 300),
}

_HERE = "of this source with this service"
_OF_EXCHANGES = f"share of the latest exchanges {_HERE} in which"
_TRIES = {
    "same_ports": Entry(_FLAG, "the client's port is the server's, as is usual between peers"),
    "to_system_port": Entry(_FLAG, "the server's port is below 1,024"),
    "opens_with_tls": Entry(_FLAG, "the connection began with a TLS hello, and was answered"),
    "opens_with_post": Entry(_FLAG, "the connection began with an HTTP POST, and was answered"),
    "own_answer_sizes": Entry("sizes", "distinct sizes among the connection's last 12 answers"),
    "own_alike_answers": Entry("turns", "the most of those answers that are alike, if over two"),
    "tries": Entry("tries", f"connections, repeated answers and refusals {_HERE}", 100),
    "exchanges": Entry("turns", f"answered requests {_HERE}", 300),
    "exchanges_15s": Entry("turns", f"answered requests {_HERE}, over about 15 seconds", 1500),
    "sessions": Entry("flows", f"ended connections {_HERE}", 30),
    "session_gap_s": Entry("seconds", "usual time between the starts of those connections"),
    "session_turns": Entry("turns", "usual number of turns in those connections"),
    "slow_session_share": Entry("share", "share of those connections that had a slow answer"),
    "request_sizes": Entry("sizes", f"distinct sizes of requests {_HERE}, with alike answers"),
    "answer_sizes": Entry("sizes", f"distinct sizes of answers {_HERE}"),
    "request_step": Entry("bytes", "usual difference between requests with alike answers"),
    "request_bytes": Entry("bytes", f"usual size of a request {_HERE}"),
    "answer_bytes": Entry("bytes", f"usual size of an answer {_HERE}"),
} | {
    f"{name}_share": Entry("share", f"{_OF_EXCHANGES} {what}")
    for name, what in {
        "same_answer": "the answer had the very size of an earlier one",
        "alike_answer": "the answer had about the size of an earlier one",
        "echo": "an alike answer grew or shrank just as its request did",
        "same_request": "an alike answer was to a request of the same size",
        "near_request": "an alike answer was to a request that differed by 1 to 16 bytes",
        "served": "the HTTP status was 1xx or 2xx",
        "redirected": "the HTTP status was 3xx",
        "denied": "the HTTP status was 401, 403 or 407",
        "not_found": "the HTTP status was 404 or 410",
        "other_error": "the HTTP status was any other error",
    }.items()
}


def _layouts() -> dict[str, Mapping[str, Entry]]:
    inputs = dict([*_steady_lycos(), *_conversation(), *_context(), *_FACTS.items()]) | _TRIES
    quantities = dict(_quantities())
    java = {name: quantities[source] for name, source in cic.CIC_FEATURES.items()}
    for name in cic.CIC_ROUNDED_DOWN:
        java[name] = java[name]._replace(meaning=f"{java[name].meaning}, rounded down")
    pypi = {name: quantities[source] for name, source in cic.CICFLOWMETER_QUANTITIES.items()}
    for name in cic.CICFLOWMETER_SECONDS:
        pypi[name] = pypi[name]._replace(unit="seconds")
    return {
        "gateway": {name: inputs[name] for name in GATEWAY_FEATURES},
        "lycos": {name: quantities[name] for name in LYCOS_FEATURES},
        "cic": java,
        "cicflowmeter": pypi,
    }


# Each layout's features, in the order of its columns.
DICTIONARY = _layouts()


def describe_feature(name: str, layout: str | None = None) -> tuple[str, str]:
    """A feature's unit and meaning. Raises KeyError if there is no such feature.

    Some names, such as `flow_duration`, differ between layouts. Without `layout`, the first in
    `DICTIONARY` that has the name is meant.
    """
    for entries in [DICTIONARY[layout]] if layout else DICTIONARY.values():
        if name in entries:
            return entries[name].unit, entries[name].meaning
    raise KeyError(name)
