"""Where flows begin and end, and which side is forward."""

import pytest

from tests.running import metered, pick, rows_of
from tests.traffic import CLIENT, SERVER, START, conversation, icmp, in_order, ip, tcp, udp

UP, DOWN = (CLIENT, SERVER), (SERVER, CLIENT)


def counts(packets):
    return [pick(row, "fwd_pkt_cnt", "bwd_pkt_cnt") for row in rows_of(packets)]


def test_a_flow_ends_with_its_first_fin_and_leaves_no_stub():
    (row,) = rows_of(conversation())
    assert pick(row, "fwd_pkt_cnt", "bwd_pkt_cnt", "flow_duration", "flag_SYN") == (4, 2, 50_000, 2)
    assert pick(row, "flow_id", "timestamp", "label") == (
        "10.0.0.1-10.0.0.2-40000-80-6",
        START * 10**6,
        "NeedLabel",
    )


def test_a_port_reused_after_a_close_is_a_new_flow():
    assert counts(conversation() + conversation(at=1)) == [(4, 2), (4, 2)]


def test_tcp_and_udp_on_the_same_ports_are_two_flows():
    assert [row["ip_prot"] for row in rows_of([tcp(0, *UP, "S"), udp(1, *UP)])] == [6, 17]


def test_the_receiver_of_a_first_syn_ack_is_forward():
    (row,) = rows_of([tcp(0, *DOWN, "SA"), tcp(1, *UP, "A", 5)])
    assert pick(row, "src_port", "fwd_pkt_len_tot") == (40000, 5)


def test_the_sender_of_udp_is_forward_whatever_its_payload():
    looks_like_syn_ack = udp(0, *UP).ip[20:28] + b"\x12" * 10
    assert rows_of([ip(0, *UP, 17, looks_like_syn_ack)])[0]["src_port"] == 40000


@pytest.mark.parametrize(("later", "flows"), [(240.9, 1), (241, 2)])
def test_packets_join_no_flow_for_240_s_after_a_close(later, flows):
    assert len(rows_of([tcp(0, *UP, "S"), tcp(1, *DOWN, "RA"), tcp(later, *UP)])) == flows


def test_a_syn_with_fin_does_not_reopen():
    assert len(rows_of([*conversation(), tcp(1, *UP, "SF")])) == 1


def test_a_stray_reset_starts_the_240_s_and_a_second_does_not_restart_them():
    packets = [tcp(0, *UP, "R"), tcp(100, *UP), tcp(200, *UP, "R"), tcp(240, *UP)]
    assert [row["timestamp"] / 1e6 - START for row in rows_of(packets)] == [240]


def test_after_120_s_the_next_flow_keeps_the_forward_side():
    packets = [udp(0, *UP), udp(119.999999, *DOWN), udp(120, *DOWN)]
    assert counts(packets) == [(1, 1), (0, 1)]


@pytest.mark.parametrize(("later", "source_port"), [(359, 40000), (361, 80)])
def test_the_forward_side_is_remembered_for_240_s(later, source_port):
    assert rows_of([udp(0, *UP), udp(later, *DOWN)])[1]["src_port"] == source_port


def test_a_fin_after_120_s_begins_the_quiet_time():
    assert counts([tcp(0, *UP, "S"), tcp(130, *UP, "FA"), tcp(131, *DOWN)]) == [(1, 0)]


def test_icmp_and_other_protocols_have_no_ports():
    six = "[2001:db8::1]:0", "[2001:db8::2]:0"
    rows = rows_of([icmp(0, *UP), icmp(1, *six, 128), ip(2, *UP, 89, bytes(44))])
    columns = "src_addr", "src_port", "dst_port", "ip_prot", "fwd_pkt_hdr_len_tot", "pkt_len_max"
    assert [pick(row, *columns) for row in rows] == [
        ("10.0.0.1", 0, 0, 1, 8, 56),
        ("2001:db8::1", 0, 0, 58, 8, 56),
        ("10.0.0.1", 0, 0, 89, 0, 44),
    ]


def test_a_later_fragment_joins_its_first_fragments_flow_or_a_portless_one():
    packets = [
        udp(0, *UP, 96, identifier=7, fragment=0x2000),
        ip(0.1, *UP, 17, bytes(50), identifier=7, fragment=13),
        ip(0.2, *UP, 17, bytes(30), identifier=8, fragment=13),
    ]
    columns = "dst_port", "fwd_pkt_cnt", "fwd_pkt_len_tot", "fwd_pkt_hdr_len_tot"
    assert [pick(row, *columns) for row in rows_of(packets)] == [(80, 2, 146, 8), (0, 1, 30, 0)]


def test_a_full_table_evicts_flows_into_rows_and_spares_a_real_conversation():
    flood = [udp(0.045 + n / 1e6, f"10.1.{n // 250}.{n % 250}:5", SERVER) for n in range(1000)]
    meter, rows = metered(in_order(conversation(), flood), max_flows=64)
    assert meter.table.evicted == 1001 - 64
    assert len(rows) == 1001
    assert pick(rows[0], "fwd_pkt_cnt", "bwd_pkt_cnt") == (4, 2)


def test_time_stepping_back_gives_no_negative_value():
    meter, (row,) = metered([udp(at, *UP) for at in (10, 11, 7, 12)])
    assert pick(row, "iat_min", "iat_max", "flow_duration") == (0, 1e6, 2e6)
    assert meter.clock.anomalies()["step_back"] == 1


def test_one_stamp_years_ahead_expires_nothing():
    meter, (row,) = metered([udp(at, *UP) for at in (0, 1, 1e8, 2, 3, 4)])
    assert pick(row, "fwd_pkt_cnt", "flow_duration") == (6, 4e6)
    assert meter.clock.anomalies()["bad_stamp"] == 1


def test_every_ended_tuple_is_remembered_while_their_table_grows():
    """Half were closed, and stay quiet. The others ran out, and keep their forward side."""
    clients = [f"10.1.{number // 200}.{number % 200}:40000" for number in range(12_000)]
    closed, aged = clients[::2], clients[1::2]
    packets = [udp(0, client, SERVER) for client in aged]
    packets += [tcp(121, client, SERVER, "R") for client in closed]
    packets += [tcp(130, client, SERVER) for client in closed]
    packets += [udp(130, SERVER, client) for client in aged]
    assert counts(packets) == [(1, 0)] * len(aged) + [(0, 1)] * len(aged)
