"""Long names take no more memory than short ones, in the real program."""

from itertools import islice

import pytest

from tests.bench.captures import write_frames
from tests.bench.measure import measure
from tests.bench.worst_traffic import PACE, device, long_name, lookup, missing_names
from tests.paths import NIDSD

PACKETS = 120_000


def under_many_domains(name_of):
    return (lookup(n, device(1), name_of(n, n // 32))[0] for n in range(PACKETS))


def short_name(number, domain):
    return b"h%d.d%d.com" % (number, domain)


@pytest.mark.needs("/usr/bin/time")
def test_long_names_take_little_more_memory_than_short_ones(tmp_path):
    def peak(frames):
        write_frames(tmp_path / "capture.pcap", islice(frames, PACKETS), PACE)
        return measure([NIDSD, "--pcap", tmp_path / "capture.pcap", "--model", "none"]).megabytes

    usual = peak(under_many_domains(short_name))
    assert peak(under_many_domains(long_name)) < usual + 25
    assert peak(missing_names()) < usual + 25
