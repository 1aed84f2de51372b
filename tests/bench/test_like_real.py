from ipaddress import ip_address

import pytest

from tests.bench.captures import records_in
from tests.bench.like_real import CLIENTS, MIX_OF_REAL, SERVERS, piece_of
from tests.bench.mix import mix_of
from tests.bench.recordings import layers_of


@pytest.fixture(scope="module")
def piece():
    return piece_of(25_000, seed=1)


def test_it_has_the_mix_of_real(piece):
    mix = mix_of(piece)
    assert {kind: mix[kind] for kind in MIX_OF_REAL} == pytest.approx(MIX_OF_REAL, rel=0.1)


def test_every_address_is_one_of_the_lab(piece):
    addresses = set()
    for _, frame, _ in records_in(piece):
        if layers := layers_of(frame):
            _, at, size, _ = layers
            addresses |= {frame[at : at + size], frame[at + size : at + 2 * size]}
        else:  # ARP
            addresses |= {frame[28:32], frame[38:42]}
    assert addresses
    for address in map(ip_address, addresses):
        assert any(address in network for network in (*CLIENTS, *SERVERS))
