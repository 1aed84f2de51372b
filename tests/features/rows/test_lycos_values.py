"""The Lycos features, against values worked out by hand."""

from pytest import approx

from tests.running import pick, rows_of
from tests.traffic import CLIENT, SERVER, Sent, conversation, tcp, udp

UP, DOWN = (CLIENT, SERVER), (SERVER, CLIENT)


def spread(row, prefix):
    return pick(row, *(f"{prefix}_{name}" for name in ("max", "min", "mean", "std")))


def test_lengths_are_payload_with_sample_statistics():
    (row,) = rows_of([udp(0, *UP, 10), udp(1, *DOWN, 40), udp(2, *UP, 30), udp(4, *UP, 20)])
    assert spread(row, "fwd_pkt_len") == (30, 10, 20, 10)
    assert spread(row, "bwd_pkt_len") == (40, 0, 40, 0)  # the answering side's minimum is always 0
    assert pick(row, "pkt_len_min", "pkt_len_mean", "pkt_len_var") == approx((10, 25, 500 / 3))
    assert pick(row, "bytes_per_s", "pkt_per_s", "bwd_pkt_per_s") == (25, 1, 0.25)
    assert row["down_up_ratio"] == approx(1 / 3, abs=1e-6)
    assert pick(row, "fwd_pkt_hdr_len_tot", "fwd_non_empty_pkt_cnt") == (24, 3)


def test_gaps_are_of_the_flow_and_of_each_side():
    (row,) = rows_of([udp(0, *UP), udp(1, *DOWN), udp(3, *UP), udp(6, *DOWN)])
    assert spread(row, "iat") == (3e6, 1e6, 2e6, 1e6)
    assert pick(row, "fwd_iat_tot", "bwd_iat_tot", "bwd_iat_std") == (3e6, 5e6, 0)


def test_a_lone_packet_has_no_rates():
    (row,) = rows_of([udp(0, *UP)])
    assert pick(row, "flow_duration", "bytes_per_s", "pkt_per_s", "iat_mean") == (0, 0, 0, 0)


def test_idle_gaps_and_the_bursts_before_them():
    (row,) = rows_of([udp(at, *UP) for at in (0, 1, 11, 12, 22, 23)])
    assert spread(row, "idle") == (10e6, 10e6, 10e6, 0)
    assert spread(row, "active") == (1e6, 1e6, 1e6, 0)
    assert pick(row, "fwd_subflow_pkt_mean", "fwd_subflow_bytes_mean") == (2, 20)


def test_the_gap_before_a_close_is_not_idle_and_an_empty_burst_is_not_active():
    (row,) = rows_of([tcp(0, *UP), tcp(6, *UP), tcp(26, *UP, "FA")])
    assert pick(row, "idle_max", "active_max", "iat_max") == (6e6, 0, 20e6)


def test_four_packets_in_a_run_are_a_bulk():
    run = [udp(at, *UP, 100) for at in (0, 0.5, 1, 1.5, 2)]
    broken_by_a_gap = [udp(at, *UP, 100) for at in (4, 4.1, 4.2, 5.3)]
    (row,) = rows_of(run + broken_by_a_gap)
    columns = "fwd_bulk_bytes_mean", "fwd_bulk_pkt_mean", "fwd_bulk_rate_mean"
    assert pick(row, *columns) == (500, 5, 250)


def test_the_other_side_breaks_a_run_with_data_alone():
    def bulk(answer):
        packets = [tcp(at, *UP, "A", 10) for at in (0, 0.1, 0.3, 0.4)]
        packets.insert(2, tcp(0.2, *DOWN, "A", answer))
        return rows_of(packets)[0]["fwd_bulk_pkt_mean"]

    assert (bulk(0), bulk(1)) == (4, 0)


def test_flags_headers_and_windows():
    (row,) = rows_of(
        [
            tcp(0, *UP, "SEC", window=111, options=20),
            tcp(1, *DOWN, "SAE", window=222, options=4),
            tcp(2, *UP, "PAU", 5),
            tcp(3, *DOWN, "RA"),
        ]
    )
    flags = [f"flag_{name}" for name in ("SYN", "fin", "rst", "ack", "psh", "urg", "cwr", "ece")]
    assert pick(row, *flags) == (2, 0, 1, 3, 1, 1, 1, 2)
    assert pick(row, "fwd_flag_psh", "bwd_flag_psh", "fwd_flag_urg", "bwd_flag_urg") == (1, 0, 1, 0)
    assert pick(row, "fwd_pkt_hdr_len_tot", "fwd_pkt_hdr_len_min") == (60, 20)
    assert pick(row, "fwd_tcp_init_win_bytes", "bwd_tcp_init_win_bytes") == (111, 222)


def test_windows_that_were_never_sent():
    def windows(packet):
        return pick(rows_of([packet])[0], "fwd_tcp_init_win_bytes", "bwd_tcp_init_win_bytes")

    assert windows(tcp(0, *UP, "S")) == (1000, -1)
    assert windows(tcp(0, *DOWN, "SA")) == (0, 1000)
    assert windows(udp(0, *UP)) == (-1, -1)


def test_an_ip_length_of_zero_takes_the_length_on_the_wire():
    merged = tcp(0, *UP, "A", 30_000).ip
    assert rows_of([Sent(0, merged[:2] + bytes(2) + merged[4:])])[0]["pkt_len_max"] == 30_000


def test_padding_and_checksums_change_nothing():
    changed = [Sent(at, ip[:10] + b"no" + ip[12:] + bytes(6)) for at, ip in conversation()]
    assert rows_of(changed) == rows_of(conversation())
