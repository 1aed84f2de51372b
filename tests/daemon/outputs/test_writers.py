"""Queues and files, with no privilege and no network."""

import errno
import os
import threading

import pytest

from nidsd.daemon.outputs import writers
from nidsd.daemon.outputs.destination import Lines
from nidsd.daemon.outputs.line_file import LineFile
from nidsd.daemon.outputs.writers import QueuedWriter
from nidsd.features.errors import NidsdError
from tests.lab import wait_until


class Disk:
    """A destination that takes `room` lines, and writes only while `running` is set."""

    name = "disk"

    def __init__(self, room=1000, free=None):
        self.lines, self.room, self.free, self.closed = [], room, free, False
        self.running = threading.Event()
        self.running.set()

    def write(self, chunk):
        self.running.wait(30)
        for line in chunk.data.splitlines():
            if len(self.lines) == self.room:
                raise OSError(errno.ENOSPC, "full")
            self.lines.append(line)
            self.written += 1

    def free_space(self):
        return self.free

    def close(self):
        self.closed = True


def counts(writer):
    stats = writer.stats()
    return stats.written_lines, stats.lost_lines, stats.queued_bytes


def test_a_stalled_destination_loses_only_what_the_queue_cannot_hold():
    disk = Disk()
    disk.running.clear()
    writer = QueuedWriter(disk, 6, retry=True)
    for number in range(5):
        writer.put(Lines(b"%d\n" % number))
    assert counts(writer) == (0, 2, 6)
    disk.running.set()
    writer.close()
    assert (disk.lines, disk.closed, counts(writer)) == ([b"0", b"1", b"2"], True, (3, 2, 0))


@pytest.mark.parametrize(("retry", "expected"), [(True, (3, 0, 0)), (False, (1, 2, 0))])
def test_a_failed_write_is_taken_up_where_it_stopped_or_counted(monkeypatch, retry, expected):
    monkeypatch.setattr(writers, "RETRY_SECONDS", 0.01)
    disk = Disk(room=1)
    writer = QueuedWriter(disk, 100, retry=retry)
    writer.put(Lines(b"a\nb\nc\n", 3))
    wait_until(lambda: writer.stats().written_lines, "the first line")
    disk.room = 9
    writer.close()
    assert counts(writer) == expected
    assert disk.lines == [b"a", b"b", b"c"][: expected[0]]


@pytest.mark.parametrize(("retry", "written"), [(True, 1), (False, 0)])
def test_the_end_of_a_disk_is_kept_for_alerts(retry, written):
    writer = QueuedWriter(Disk(free=(1000, 10**9)), 100, retry=retry)
    writer.put(Lines(b"a\n"))
    writer.close()
    assert counts(writer) == (written, 1 - written, 0)


def test_queued_rows_stay_with_the_file_that_they_were_formatted_for():
    old, new = Disk(), Disk()
    old.running.clear()
    writer = QueuedWriter(old, 100, retry=False)
    writer.put(Lines(b"csv\n"))
    writer.put(Lines(b"csv\n"))
    writer.switch(new)
    writer.put(Lines(b"json\n"))
    old.running.set()
    writer.close()
    assert (old.lines, old.closed, new.lines) == ([b"csv", b"csv"], True, [b"json"])


def test_alerts_that_a_full_disk_holds_up_go_to_the_next_file():
    old, new = Disk(room=0), Disk()
    writer = QueuedWriter(old, 100, retry=True)
    writer.put(Lines(b"alert\n"))
    writer.switch(new)
    wait_until(lambda: new.lines, "the alert")
    writer.close()
    assert (new.lines, counts(writer)) == ([b"alert"], (1, 0, 0))


def test_a_file_gets_its_header_again_after_either_kind_of_rotation(tmp_path):
    path = tmp_path / "flows"
    file = LineFile(str(path), b"head\n")
    file.write(Lines(b"1\n"))
    path.rename(tmp_path / "old")
    file.reopen()
    file.write(Lines(b"2\n"))
    assert ((tmp_path / "old").read_text(), path.read_text()) == ("head\n1\n", "head\n2\n")
    os.truncate(path, 0)
    file.write(Lines(b"3\n"))
    file.close()
    assert path.read_text() == "head\n3\n"


def test_half_a_line_from_a_crash_is_ended_and_other_columns_are_refused(save):
    path = save("head\nhal", "flows")
    file = LineFile(str(path), b"head\n")
    file.write(Lines(b"1\n"))
    file.close()
    assert path.read_text() == "head\nhal\n1\n"
    with pytest.raises(NidsdError, match="other columns"):
        LineFile(str(path), b"else\n")


def test_after_a_refused_reopen_rows_stay_under_their_own_header(save):
    path = save("", "flows")
    file = LineFile(str(path), b"head\n")
    path.rename(path.with_name("old"))
    path.write_text("else\n")
    with pytest.raises(NidsdError, match="other columns"):
        file.reopen()
    file.write(Lines(b"1\n"))
    file.close()
    assert (path.with_name("old").read_text(), path.read_text()) == ("head\n1\n", "else\n")


def test_each_reader_of_a_pipe_gets_the_header_once(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    file = LineFile(str(path), b"head\n")
    file.write(Lines(b"1\n"))
    file.reopen()
    file.write(Lines(b"2\n"))
    assert os.read(reader, 99) == b"head\n1\n2\n"
    os.close(reader)
    with pytest.raises(BrokenPipeError):
        file.write(Lines(b"3\n"))
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    file.write(Lines(b"4\n"))
    assert os.read(reader, 99) == b"head\n4\n"
    os.close(reader)
    file.close()
