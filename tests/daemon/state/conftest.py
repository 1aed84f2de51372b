import subprocess
from pathlib import Path

import pytest

from tests.messages import LAPTOP, with_macs

MAC = "02:00:00:00:00:66"
MACS = {LAPTOP: MAC} | {
    f"192.168.1.{host}": f"02:00:00:00:01:{host:02x}" for host in range(100, 140)
}


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def replay(nidsd, save, state):
    """On the state. Leads come with the alerts."""

    def run(packets, *options):
        capture = save(with_macs(packets, MACS))
        result = nidsd("-r", capture, "--state", state, "--leads", "-", *options)
        assert result.status == 0, result.stderr
        return result

    return run


@pytest.fixture
def small_disk(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,mode=750", "none", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


class WrongClock:
    """The clock of programs that are started with `env`. The machine's own is left alone."""

    def __init__(self, file):
        self._file, library = file, next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
        self.env = {"LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(file)}
        self.env |= {"FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
        self.env |= {"NO_FAKE_STAT": "1"}
        self.set(0)

    def set(self, seconds_ahead):
        self._file.with_suffix(".new").write_text(f"{seconds_ahead:+d}\n")
        self._file.with_suffix(".new").replace(self._file)


@pytest.fixture
def clock(tmp_path):
    return WrongClock(tmp_path / "clock")
