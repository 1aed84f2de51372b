import pytest

from tests.lan import capture


@pytest.fixture
def found(nidsd, save):
    """The first record of each finding of spoofing, and so its alerts and leads."""

    def replay(*frames, options=()):
        path = save(capture(*frames))
        result = nidsd(
            "-r", path, "--leads", "-", "--model", "none", "--peer-model", "none", *options
        )
        assert result.status == 0, result.stderr
        return [
            one
            for one in result.records
            if (one["nidsd"]["class"], one["nidsd"]["state"]) == ("spoofing", "start")
        ]

    return replay
