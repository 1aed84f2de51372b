"""What the detector reads: observations and their context."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nidsd.features.context.feature_names import GATEWAY_FEATURES
from nidsd.features.context.gateway import gateway_features
from nidsd.features.context.hosts import Context
from nidsd.features.meter import FlowMeter
from nidsd.features.rows.identities import identities_of
from tests.running import feed, lycos_lines, pick
from tests.traffic import CLIENT, SERVER, START, conversation, in_order, scan, tcp, udp

UP, DOWN = (CLIENT, SERVER), (SERVER, CLIENT)
HANDSHAKE = conversation()[:3]


def observe(packets, observing=True, frames_at_once=4096, **settings):
    """Each observation's features, with its time and client; and the rows as text."""
    context, batches, rows = Context(0), [], []

    def consume(table):
        flows = identities_of(table.observations)
        features = gateway_features(table.observations, context)
        batches.append(
            np.c_[features, flows.time / 1e6 - START, flows.client.port, flows.client.low]
        )
        rows.append(lycos_lines(table.rows))

    meter = FlowMeter(consume, **settings)
    meter.table.wants_observations = observing
    feed(meter, packets, frames_at_once)
    meter.finish()
    assert meter.table.store.count == 0
    names = *GATEWAY_FEATURES, "at", "client_port", "client"
    return [dict(zip(names, row, strict=True)) for row in np.concatenate(batches)], b"".join(rows)


def observations(packets):
    return observe(packets)[0]


def times(packets):
    return [round(one["at"], 3) for one in observations(packets)]


def test_an_unanswered_probe_is_observed_once_after_a_second():
    assert times([tcp(0, *UP, "S")]) == [1]


def test_a_refused_connection_is_observed_at_once():
    (one,) = observations([tcp(0, *UP, "S"), tcp(0.01, *DOWN, "RA")])
    assert pick(one, "at", "failed", "server_reset") == pytest.approx((0.01, 1, 1), abs=1e-4)


def test_a_conversation_is_observed_after_its_tail():
    (one,) = observations(conversation())
    assert pick(one, "established", "turns", "client_closed", "server_spoke_last") == (1, 2, 1, 1)
    assert pick(one, "client_first_turn", "server_first_turn", "failed") == (100, 200, 0)
    assert one["at"] == pytest.approx(1.05)


def test_a_silent_connection_is_observed_while_it_is_young():
    assert times(HANDSHAKE) == [1, 4, 12, 28]


def test_a_burst_brings_the_next_look_forward():
    flood = [udp(70 + n / 5000, *UP) for n in range(10_000)]
    late = [one for one in observations([udp(0, *UP), *flood]) if 70 < one["at"] < 72]
    assert late[-1]["client_loose_per_s"] == pytest.approx(5000, rel=0.01)


@pytest.mark.parametrize("flags", ["F", "FPU", "FA", "R"])
def test_a_probe_that_makes_no_row_is_observed(flags):
    found, rows = observe([tcp(0, *UP, flags)])
    assert ([one["failed"] for one in found], rows) == ([1], b"")


def test_the_sender_of_a_reflected_syn_ack_is_the_client():
    (one,) = observations([tcp(0, *DOWN, "SA")])
    assert pick(one, "client_port", "begins_with_answer") == (80, 1)


@pytest.mark.parametrize("flags", ["R", "FA"])
@pytest.mark.parametrize("pause", [0.1, 5])
def test_data_after_a_forged_close_is_still_seen(flags, pause):
    data = [tcp(pause + n, *UP, "PA", 10, seq=1001 + 10 * n, ack=5001) for n in range(20)]
    last = observations([*HANDSHAKE, tcp(0.05, *UP, flags, seq=1001, ack=5001), *data])[-1]
    assert pick(last, "fwd_pkt_len_tot", "established", "client_closed") == (200, 1, 0)


def download(segment):
    packets = conversation()[:4]
    for sent in range(0, 28_000, segment):
        packets.append(tcp(0.04, *DOWN, "A", segment, seq=5001 + sent, ack=1101))
        packets.append(tcp(0.04, *UP, "A", seq=1101, ack=5001 + sent + segment))
    return packets


def test_merged_segments_give_the_same_inputs():
    assert observations(download(1400)) == observations(download(14_000))


def test_a_retransmission_is_no_new_turn():
    packets = conversation()
    packets.insert(5, packets[3]._replace(at=0.045))
    assert observations(packets)[0]["turns"] == 2


def test_context_counts_ports_and_fades():
    found = observations([*scan(ports=100, pace=0), udp(241, "10.0.0.66:1", "10.0.0.9:1")])
    assert [one["pair_ports_4m"] for one in found[:100]] == list(range(1, 101))
    assert pick(found[99], "source_hosts_4m", "target_sources_15s") == (1, 1)
    assert found[100]["source_failed_services_4m"] == pytest.approx(1 + 100 / np.e, rel=0.02)


def test_open_connections_are_counted_while_they_last():
    held = [packet for port in range(1, 41) for packet in conversation(0, f"10.0.0.1:{port}")[:3]]
    closed = [tcp(2, f"10.0.0.1:{port}", SERVER, "R") for port in range(1, 31)]
    last = observations(in_order(held, closed))[-1]
    assert pick(last, "channel_open_connections", "service_open_connections") == (10, 10)


def test_a_spoofed_flood_does_not_push_out_a_slow_scanner():
    def source(number):
        return f"11.{number >> 16}.{number >> 8 & 255}.{number & 255}:1"

    flood = [udp(n / 10_000, source(n), SERVER) for n in range(300_000)]
    slow = [tcp(3 + n, "10.0.0.66:9", f"10.0.0.3:{n}", "S") for n in range(25)]
    context, counts = Context(0), []

    def consume(table):
        ports = gateway_features(table.observations, context)[
            :, GATEWAY_FEATURES.index("pair_ports_4m")
        ]
        counts.extend(ports[identities_of(table.observations).client.port == 9])

    meter = FlowMeter(consume, max_flows=1024)
    meter.table.wants_observations = True
    feed(meter, in_order(flood, slow))
    meter.finish()
    assert counts[-1] == pytest.approx(sum(np.exp(-np.arange(25) / 240)), rel=0.01)


@st.composite
def chaos(draw):
    ends = st.sampled_from([f"10.0.0.{host}:{port}" for host in (1, 2, 3) for port in range(4)])
    flags = st.sampled_from(["S", "SA", "A", "PA", "FA", "R", "RA", "F", ""])
    gaps = st.sampled_from([0, 0, 0.001, 0.001, 0.7, 2, 119, 241, -3])
    steps = draw(
        st.lists(st.tuples(gaps, ends, ends, flags, st.integers(0, 3)), min_size=40, max_size=300)
    )
    moments = np.cumsum([step[0] for step in steps])
    return [tcp(at, *step[1:]) for at, step in zip(moments, steps, strict=True)]


@given(chaos(), st.sampled_from([16, 1000]))
def test_observing_changes_no_row(packets, max_flows):
    assert (
        observe(packets, True, max_flows=max_flows)[1]
        == observe(packets, False, max_flows=max_flows)[1]
    )


@given(chaos(), st.integers(1, 9), st.integers(1, 9))
def test_batches_change_nothing(packets, frames_at_once, batch_size):
    small = observe(packets, True, frames_at_once, batch_size=batch_size, max_flows=16)
    assert small == observe(packets, max_flows=16)
