"""The names of the 78 Lycos features, in the order of LycoSTand's CSV."""


def _spread(prefix: str) -> list[str]:
    return [f"{prefix}_{statistic}" for statistic in ("max", "min", "mean", "std")]


def _sizes(side: str) -> list[str]:
    return [
        f"{side}_pkt_cnt",
        f"{side}_pkt_len_tot",
        *_spread(f"{side}_pkt_len"),
        f"{side}_pkt_hdr_len_tot",
        f"{side}_pkt_hdr_len_min",
        f"{side}_non_empty_pkt_cnt",
    ]


_SIDES = ("fwd", "bwd")

LYCOS_FEATURES = (
    *("src_port", "dst_port", "ip_prot", "flow_duration", "down_up_ratio"),
    *("pkt_len_max", "pkt_len_min", "pkt_len_mean", "pkt_len_var", "pkt_len_std"),
    *("bytes_per_s", "pkt_per_s", "fwd_pkt_per_s", "bwd_pkt_per_s"),
    *_sizes("fwd"),
    *_sizes("bwd"),
    *_spread("iat"),
    *("fwd_iat_tot", *_spread("fwd_iat"), "bwd_iat_tot", *_spread("bwd_iat")),
    *_spread("active"),
    *_spread("idle"),
    *("flag_SYN", "flag_fin", "flag_rst", "flag_ack", "flag_psh", "fwd_flag_psh", "bwd_flag_psh"),
    *("flag_urg", "fwd_flag_urg", "bwd_flag_urg", "flag_cwr", "flag_ece"),
    *(f"{side}_bulk_{unit}_mean" for side in _SIDES for unit in ("bytes", "pkt", "rate")),
    *(f"{side}_subflow_{unit}_mean" for side in _SIDES for unit in ("bytes", "pkt")),
    *("fwd_tcp_init_win_bytes", "bwd_tcp_init_win_bytes"),
)

# LycoSTand writes these without decimals.
LYCOS_WHOLE_NUMBERS = frozenset(
    name
    for name in LYCOS_FEATURES
    if "flag" in name
    or name.endswith(("_port", "_prot", "_duration", "_cnt", "_tot", "_hdr_len_min", "_win_bytes"))
)
