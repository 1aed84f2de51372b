"""The names of the default model's inputs. docs/features.md explains them."""

# The Lycos features that neither offloads nor a host's make can change. Forward is the client.
STEADY_LYCOS_FEATURES = (
    *("flow_duration", "iat_max", "idle_mean", "active_mean"),
    *("fwd_pkt_len_tot", "bwd_pkt_len_tot", "fwd_subflow_bytes_mean", "bwd_subflow_bytes_mean"),
    "flag_SYN",
)

CONVERSATION_FEATURES = (
    *("is_tcp", "is_udp", "is_icmp", "begins_with_answer", "begins_oddly", "bare_syn"),
    *("syn_seen", "syn_answered", "established", "failed", "server_heard"),
    *("client_closed", "server_closed", "client_reset", "server_reset", "window_shut"),
    *("open_s", "silent_s", "turns", "server_spoke_first", "server_spoke_last"),
    *("client_first_turn", "server_first_turn", "client_last_turn", "server_last_turn"),
    *("client_same_turns", "server_same_turns", "longest_wait_s", "slow_answers"),
    *("client_loose_packets", "server_loose_packets", "client_loose_per_s"),
)

_OUTCOMES = ("flows_2s", "flows_15s", "failed_share_15s", "alike_share_15s")
_LOAD = ("packets_2s", "kilobytes_2s", "open_connections", "unserved_share_15s")


def _breadth(place: str, failed_place: str) -> tuple[str, ...]:
    return f"{place}s_4m", f"failed_{failed_place}s_4m", f"new_{place}_share_4m", "failed_share_4m"


_COUNTS = {
    "source": (*_OUTCOMES, *_breadth("host", "service")),
    "sweep": (*_OUTCOMES, *_breadth("host", "host")),
    "pair": (*_OUTCOMES, *_breadth("port", "port")),
    "channel": (*_OUTCOMES, *_LOAD, "flows_4m", "alike_sessions_4m"),
    "service": (*_OUTCOMES, *_LOAD, "new_source_share_15s"),
    "target": (*_OUTCOMES, *_LOAD, "new_source_share_15s", "sources_15s"),
}
CONTEXT_FEATURES = tuple(f"{key}_{name}" for key, names in _COUNTS.items() for name in names)

# The counts of features/facts, which other traffic cannot dilute and which last for hours.
FACT_FEATURES = (
    *("to_web_port", "to_login_port", "from_service_port", "hop_limit_climbs"),
    *("scan_ports", "scan_hosts", "scan_subnet", "scan_scatter"),
    *("login_tries", "login_sessions", "login_gap_s", "login_varied_share"),
    *("flood_pair_load", "flood_crowd_load", "flood_prefix_load"),
)

# What the source's exchanges with this service are like. See features/facts/tries.py.
TRY_FEATURES = (
    *("same_ports", "to_system_port", "opens_with_tls", "opens_with_post"),
    *("own_answer_sizes", "own_alike_answers", "tries", "exchanges", "exchanges_15s"),
    *("sessions", "session_gap_s", "session_turns", "slow_session_share"),
    *("request_sizes", "answer_sizes", "same_answer_share", "alike_answer_share", "echo_share"),
    *("same_request_share", "near_request_share", "request_step", "request_bytes", "answer_bytes"),
    *("served_share", "redirected_share", "denied_share", "not_found_share", "other_error_share"),
)

GATEWAY_FEATURES = (
    *STEADY_LYCOS_FEATURES,
    *CONVERSATION_FEATURES,
    *CONTEXT_FEATURES,
    *FACT_FEATURES,
    *TRY_FEATURES,
)
