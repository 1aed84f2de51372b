import gzip
import io

from tests.bench.captures import FULL_HEADER, records_in
from tests.bench.recordings import DAY, layers_of, ports_of, read_recording, write_merged
from tests.messages import LAPTOP, hello, visit
from tests.traffic import pcap

HEADERS = 54


def test_a_cut_capture_is_filled_and_moved_and_has_new_ports_each_day(tmp_path):
    greeting = hello("www.example.com")
    packets = visit(0, "203.0.113.5", turns=(greeting, 1400), client=LAPTOP)
    path = tmp_path / "cut.pcap.gz"
    path.write_bytes(gzip.compress(pcap(packets, snap=HEADERS + len(greeting))))
    recording, merged = read_recording(path, 3, []), io.BytesIO()
    for day in range(2):
        write_merged(merged, [recording], [day * DAY], day)
    times, frames, lengths = zip(*records_in(FULL_HEADER + merged.getvalue()), strict=True)
    assert list(map(len, frames)) == list(lengths) == [14 + len(one.ip) for one in packets] * 2
    assert times[len(packets)] - times[0] == DAY
    assert [frame[HEADERS:] for frame in frames].count(greeting) == 2
    first, again = frames[0], frames[len(packets)]
    assert first[26:34] == again[26:34] == bytes([10, 0, 3 << 6, 66, 203, 0, 113, 5])
    protocol, _, _, at = layers_of(first)
    (client, server), (new_client, same) = (
        ports_of(one, protocol, at)[0] for one in (first, again)
    )
    assert client != new_client
    assert server == same == 443
