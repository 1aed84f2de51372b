"""The inputs that the model reads of a peer."""

import numpy as np
import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.infections.input_names import DETAILS, LYCOS, NAMES, PEER_FEATURES
from nidsd.daemon.detection.infections.looks import Looks
from nidsd.daemon.pipeline.pipeline import Pipeline
from tests.messages import CLOUD, LAPTOP, STRANGER, end, hello, lookup, visit
from tests.running import feed, rows_of
from tests.traffic import conversation, in_order, tcp


class Rows(Looks):
    def judge(self, peers, rows, reads_names):
        self.seen += [dict(zip(PEER_FEATURES, row.tolist(), strict=True)) for row in rows]


def looks(packets, **settings):
    config = Config(threads=1, **settings)
    detector = Rows(config)
    seen = detector.seen = []
    with Pipeline(config, [detector], []) as pipeline:
        feed(pipeline.meter, in_order(packets))
        pipeline.finish()
    return seen


def has(look, **values):
    assert {name: look[name] for name in values} == pytest.approx(values, rel=1e-4, abs=1e-4)


def test_the_lycos_inputs_are_the_geometric_means_of_the_flows_rows():
    packets = visit(0, CLOUD, turns=(99, 3000, 50, 7)) + visit(30, CLOUD, turns=(999, 10))
    rows, names = rows_of(packets), [name.removeprefix("lycos_") for name in LYCOS]
    means = np.expm1(np.log1p([[row[name] for name in names] for row in rows]).mean(axis=0))
    has(looks(packets)[-1], **dict(zip(LYCOS, means, strict=True)), flows=2, span=30)


def test_the_clients_turns_are_the_odd_ones():
    has(looks(visit(0, CLOUD, turns=(10, 20, 30)))[0], turn_1=10, turn_2=20, turn_3=30, turn_4=0)
    (look,) = looks(visit(0, CLOUD, turns=(0, 20, 30)))
    has(look, turn_1=0, turn_2=20, turn_3=30, server_first=1, server_begins=1, commands=1)


def test_a_connection_that_is_first_seen_from_its_server_has_the_device_for_its_client():
    packets = conversation(0, end(LAPTOP), end(CLOUD, 443), (0, 700, 30))[4:]
    (look,) = looks(packets)
    has(look, connections=0, connection_sent=30, connection_received=700, lycos_fwd_pkt_len_tot=30)


def test_names():
    named = lookup(0, "www.bcd4e.com", CLOUD, alias="cdn.example.net")
    named += visit(1, CLOUD, 8080, (hello("www.bcd4e.com"), 900))
    bare = visit(9, STRANGER, 80, (b"POST /gate HTTP/1.1\r\nHost: 198.51.100.9\r\n\r\n", 90))
    first, second = looks(named + bare)
    has(first, opens_tls=1, odd_port=1, was_looked_up=1, name_lifetime=60, name_is_alias=1)
    has(first, subdomains=1, is_www=1, label_length=5, label_digits=0.2, label_consonant_run=4)
    has(second, opens_post=1, claims_address=1, odd_port=0, has_name=0, reads_names=1)
    for look in looks(named + bare, names=False):
        has(look, **dict.fromkeys(NAMES, 0))


def test_looks_grow_rarer():
    packets = [packet for n in range(300) for packet in visit(10 * n, CLOUD)]
    flows = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256]
    assert [look["flows"] for look in looks(packets)] == flows


def test_details_are_missing_while_a_flood_lasts_and_no_longer():
    flood = [
        tcp(n / 1e4, f"198.18.{n >> 8}.{n & 255}:9", "192.168.1.8:80", "S") for n in range(20_000)
    ]
    during, after = looks(flood + visit(5, CLOUD) + visit(200, STRANGER))
    has(during, **dict.fromkeys(DETAILS, 0), connection_sent=300)
    has(after, has_details=1, turn_1=300)
