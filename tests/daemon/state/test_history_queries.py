"""The history's queries, held against the same questions asked of a plain list."""

import random
import resource

import numpy as np
import pytest

from nidsd.daemon.inventory.records import HistoryHour
from nidsd.daemon.state.history import files, queries
from nidsd.daemon.state.history.queries import Talk
from nidsd.features.units import HOUR, SECOND

START = 480_000 * HOUR
DEVICES = [f"02:00:00:00:00:{number:02x}" for number in range(7)]
NAMES = "", "example.com", "www.example.com", "a.b.example.com", "notexample.com", "example.com.au"
ADDRESSES = "192.0.2.1", "192.0.2.10", "92.0.2.1", "2001:db8::1"
SERVERS = [("", ""), *((address, name) for address in ADDRESSES for name in NAMES)]
ASKED = [*ADDRESSES, *NAMES[1:], "com", "b.example.com", "ample.com", "example", "1", "x" * 1000]
SPANS = files.ALWAYS, (START + HOUR + 5, START + 3 * HOUR), (START - 9, START - 1)


def write(folder, began, talks):
    start, devices = began // HOUR * HOUR, list(dict.fromkeys(talk.device for talk in talks))
    servers = list(dict.fromkeys(talk[1:3] for talk in talks))
    rows = [
        (
            *(one.sent, one.received, one.connections),
            *(servers.index(one[1:3]), devices.index(one.device), one.port),
            *((one.first_seen - start) // SECOND, (one.last_seen - start) // SECOND),
            *(one.protocol, one.is_inbound),
        )
        for one in talks
    ]
    lines = "".join(f"{address}\t{name}\n" for address, name in servers).encode()
    parts = np.array(rows, files.ROW).tobytes(), "\n".join(devices).encode(), lines
    return files.write(folder, HistoryHour(began, *parts), 0)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Its folder, and its talks. One hour has two files, and some rows are unused."""
    folder, chance, everything = tmp_path_factory.mktemp("state"), random.Random(1), []
    seconds = iter(chance.sample(range(3600), 3600))  # no two contacts are equally late
    for began in (START + time for time in (0, HOUR, HOUR + 99, 3 * HOUR, 4 * HOUR + 7)):
        devices, talks = chance.sample(DEVICES, 5), []
        for _ in range(150):
            service = chance.choice([6, 17]), chance.choice([53, 65535]), chance.random() < 0.2
            times = sorted(began // HOUR * HOUR + next(seconds) * SECOND for _ in range(2))
            counts = chance.choice([0, 1, 2**32 - 1]), *chance.sample(range(2**55), 2)
            ends = chance.choice(devices), *chance.choice(SERVERS)
            talks.append(Talk(*ends, *service, *times, *counts))
        write(folder, began, talks)
        everything += [talk for talk in talks if talk.connections]
    return folder, everything


def chosen(talks, device, server, span):
    return [
        talk
        for talk in talks
        if device in ("", talk.device)
        and (server in ("", talk.address, talk.name) or talk.name.endswith(f".{server}"))
        and span[0] // HOUR <= talk.first_seen // HOUR <= span[1] // HOUR
    ]


def grouped(talks, key):
    return {value: [one for one in talks if key(one) == value] for value in map(key, talks)}


def summed(talks):
    counts = {name: sum(getattr(talk, name) for talk in talks) for name in queries.COUNTS}
    latest = max(talks, key=lambda talk: talk.last_seen)
    return latest._replace(first_seen=min(talk.first_seen for talk in talks), **counts)


@pytest.mark.parametrize("server", ["", *ASKED], ids=lambda server: server[:20])
def test_each_query_gives_what_a_plain_list_does(history, server):
    folder, everything = history
    for span in SPANS:
        for device in "", DEVICES[0], DEVICES[3], "02:00":
            wanted = chosen(everything, device, server, span)
            assert list(queries.talks(folder, device, server, span)) == wanted
            servers = map(summed, grouped(wanted, lambda talk: talk[:6]).values())
            assert queries.by_server(wanted) == sorted(servers, key=lambda talk: talk.first_seen)
            hours = grouped(wanted, lambda talk: talk.first_seen // HOUR * HOUR)
            totals = {start: summed(talks)[-3:] for start, talks in hours.items()}
            assert queries.by_hour(folder, device, server, span) == totals
        devices = grouped(chosen(everything, "", server, span), lambda talk: talk.device)
        latest_first = sorted(map(summed, devices.values()), key=lambda talk: -talk.last_seen)
        assert queries.by_device(folder, server, span) == latest_first
    ever = {talk.device for talk in chosen(everything, "", server, files.ALWAYS)}
    assert queries.devices_with(folder, server) == ever
    assert bool(ever) == (server not in ASKED[-4:])


def test_a_talk_that_is_given_twice_counts_twice(history):
    talk = history[1][0]
    assert queries.by_server([talk, talk]) == [summed([talk, talk])]


def test_more_hours_are_summed_than_files_may_be_open(tmp_path):
    for start in range(START, START + 300 * HOUR, HOUR):
        write(tmp_path, start, [Talk(DEVICES[0], *SERVERS[2], 6, 1, False, start, start, 1, 2, 3)])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        [talk] = queries.by_device(tmp_path, "example.com")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert talk[-3:] == (300, 600, 900)


def test_a_file_with_wrong_bytes_is_still_read(history, tmp_path):
    path, chance = write(tmp_path, START, history[1][:9]), random.Random(2)
    whole = path.read_bytes()
    for _ in range(200):
        data = bytearray(whole)
        for place in chance.sample(range(files.HEAD.size, len(data)), 6):
            data[place] = chance.choice(b"\0\t\n\x7f")
        path.write_bytes(data)
        talks = list(queries.talks(tmp_path, server="com"))
        devices = {talk.device for talk in queries.by_device(tmp_path, "com")}
        assert devices == {talk.device for talk in talks} == queries.devices_with(tmp_path, "com")
        assert len(talks) <= len(list(queries.talks(tmp_path))) <= 9
