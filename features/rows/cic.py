"""The columns of Java CICFlowMeter and of the PyPI cicflowmeter, from the same flows as Lycos's.

Most are Lycos features under other names. docs/flow-files.md lists where they differ on purpose.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.rows.extras import EXTRA_FEATURES, extra_features
from nidsd.features.rows.lycos import lycos_features
from nidsd.features.rows.lycos_names import LYCOS_FEATURES

Values = NDArray[np.float64]

_SIDES = {"Fwd": "fwd", "Bwd": "bwd"}


def _spread(title: str, source: str, order: str) -> dict[str, str]:
    return {f"{title}{word}": f"{source}_{word.lower()}" for word in order.split()}


# Each column, and the quantity that it holds.
CIC_FEATURES = {
    **{"Src Port": "src_port", "Dst Port": "dst_port", "Protocol": "ip_prot"},
    **{"Flow Duration": "flow_duration"},
    **{"Total Fwd Packet": "fwd_pkt_cnt", "Total Bwd packets": "bwd_pkt_cnt"},
    **{f"Total Length of {name} Packet": f"{side}_pkt_len_tot" for name, side in _SIDES.items()},
    **_spread("Fwd Packet Length ", "fwd_pkt_len", "Max Min Mean Std"),
    **_spread("Bwd Packet Length ", "bwd_pkt_len", "Max Min Mean Std"),
    **{"Fwd Packet Length Min": "fwd_least_payload", "Bwd Packet Length Min": "bwd_least_payload"},
    **{"Flow Bytes/s": "bytes_per_s", "Flow Packets/s": "pkt_per_s"},
    **_spread("Flow IAT ", "iat", "Mean Std Max Min"),
    **{"Fwd IAT Total": "fwd_iat_tot", **_spread("Fwd IAT ", "fwd_iat", "Mean Std Max Min")},
    **{"Bwd IAT Total": "bwd_iat_tot", **_spread("Bwd IAT ", "bwd_iat", "Mean Std Max Min")},
    **{f"{name} PSH Flags": f"{side}_flag_psh" for name, side in _SIDES.items()},
    **{f"{name} URG Flags": f"{side}_flag_urg" for name, side in _SIDES.items()},
    **{f"{name} Header Length": f"{side}_pkt_hdr_len_tot" for name, side in _SIDES.items()},
    **{f"{name} Packets/s": f"{side}_pkt_per_s" for name, side in _SIDES.items()},
    **_spread("Packet Length ", "pkt_len", "Min Max Mean Std"),
    **{"Packet Length Variance": "pkt_len_var"},
    **{"FIN Flag Count": "flag_fin", "SYN Flag Count": "flag_SYN"},
    **{
        f"{flag.upper()} Flag Count": f"flag_{flag}"
        for flag in ("rst", "psh", "ack", "urg", "cwr", "ece")
    },
    **{"Down/Up Ratio": "down_up_ratio", "Average Packet Size": "pkt_len_mean"},
    **{f"{name} Segment Size Avg": f"{side}_pkt_len_mean" for name, side in _SIDES.items()},
    **{
        f"{name} {title} Avg": f"{side}_bulk_{unit}_mean"
        for name, side in _SIDES.items()
        for title, unit in (("Bytes/Bulk", "bytes"), ("Packet/Bulk", "pkt"), ("Bulk Rate", "rate"))
    },
    **{
        f"Subflow {name} {title}": f"{side}_subflow_{unit}_mean"
        for name, side in _SIDES.items()
        for title, unit in (("Packets", "pkt"), ("Bytes", "bytes"))
    },
    **{"FWD Init Win Bytes": "fwd_window", "Bwd Init Win Bytes": "bwd_window"},
    **{"Fwd Act Data Pkts": "fwd_non_empty_pkt_cnt", "Fwd Seg Size Min": "fwd_pkt_hdr_len_min"},
    **_spread("Active ", "active", "Mean Std Max Min"),
    **_spread("Idle ", "idle", "Mean Std Max Min"),
}
# Java keeps these in whole numbers.
CIC_ROUNDED_DOWN = [name for name in CIC_FEATURES if "Bulk" in name or "Subflow" in name]

_FRAME = "max min mean std"
CICFLOWMETER_FEATURES = {
    **{"src_port": "src_port", "dst_port": "dst_port", "protocol": "ip_prot"},
    **{"flow_duration": "flow_duration", "flow_byts_s": "frame_bytes_per_s"},
    **{"flow_pkts_s": "pkt_per_s", "fwd_pkts_s": "fwd_pkt_per_s", "bwd_pkts_s": "bwd_pkt_per_s"},
    **{"tot_fwd_pkts": "fwd_pkt_cnt", "tot_bwd_pkts": "bwd_pkt_cnt"},
    **{"totlen_fwd_pkts": "fwd_frame_tot", "totlen_bwd_pkts": "bwd_frame_tot"},
    **_spread("fwd_pkt_len_", "fwd_frame", _FRAME),
    **_spread("bwd_pkt_len_", "bwd_frame", _FRAME),
    **_spread("pkt_len_", "frame", f"{_FRAME} var"),
    **{"fwd_header_len": "fwd_ip_header_tot", "bwd_header_len": "bwd_ip_header_tot"},
    **{"fwd_seg_size_min": "fwd_ip_header_min", "fwd_act_data_pkts": "fwd_non_empty_pkt_cnt"},
    **_spread("flow_iat_", "iat", "mean max min std"),
    **_spread("fwd_iat_", "fwd_iat", "tot max min mean std"),
    **_spread("bwd_iat_", "bwd_iat", "tot max min mean std"),
    **{
        f"{side}_{flag}_flags": f"{side}_flag_{flag}"
        for flag in ("psh", "urg")
        for side in ("fwd", "bwd")
    },
    **{"fin_flag_cnt": "flag_fin", "syn_flag_cnt": "flag_SYN"},
    **{f"{flag}_flag_cnt": f"flag_{flag}" for flag in ("rst", "psh", "ack", "urg", "ece")},
    **{"down_up_ratio": "down_up_ratio", "pkt_size_avg": "frame_mean"},
    **{"init_fwd_win_byts": "fwd_window", "init_bwd_win_byts": "bwd_window"},
    **_spread("active_", "active", _FRAME),
    **_spread("idle_", "idle", _FRAME),
    **{"fwd_byts_b_avg": "fwd_bulk_bytes_mean", "fwd_pkts_b_avg": "fwd_bulk_pkt_mean"},
    **{"bwd_byts_b_avg": "bwd_bulk_bytes_mean", "bwd_pkts_b_avg": "bwd_bulk_pkt_mean"},
    **{"fwd_blk_rate_avg": "fwd_bulk_rate_mean", "bwd_blk_rate_avg": "bwd_bulk_rate_mean"},
    **{"fwd_seg_size_avg": "fwd_frame_mean", "bwd_seg_size_avg": "bwd_frame_mean"},
    **{"cwr_flag_count": "flag_cwr"},
    **{"subflow_fwd_pkts": "fwd_pkt_cnt", "subflow_bwd_pkts": "bwd_pkt_cnt"},
    **{"subflow_fwd_byts": "fwd_frame_tot", "subflow_bwd_byts": "bwd_frame_tot"},
}
CICFLOWMETER_SECONDS = [
    name
    for name in CICFLOWMETER_FEATURES
    if any(part in name for part in ("duration", "iat", "active", "idle"))
]
# That program's deviations are of the population, not of a sample.
CICFLOWMETER_QUANTITIES = CICFLOWMETER_FEATURES | {
    name: f"{source}_of_all"
    for name, source in CICFLOWMETER_FEATURES.items()
    if name in CICFLOWMETER_SECONDS and name.endswith("_std")
}
_QUANTITIES = {name: at for at, name in enumerate([*LYCOS_FEATURES, *EXTRA_FEATURES])}


def cic_features(rows: Snapshots) -> Values:
    values = _gather(rows, CIC_FEATURES)
    rounded = [name in CIC_ROUNDED_DOWN for name in CIC_FEATURES]
    return np.floor(values, out=values, where=rounded)


def cicflowmeter_features(rows: Snapshots) -> Values:
    values = _gather(rows, CICFLOWMETER_QUANTITIES)
    values /= [1e6 if name in CICFLOWMETER_SECONDS else 1 for name in CICFLOWMETER_FEATURES]
    return values


def _gather(rows: Snapshots, features: Mapping[str, str]) -> Values:
    quantities = np.hstack([lycos_features(rows), extra_features(rows)])
    return quantities.take([_QUANTITIES[source] for source in features.values()], axis=1)
