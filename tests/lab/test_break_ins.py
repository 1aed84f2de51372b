"""hydra against a real sshd and vsftpd, under the default model."""

import pytest

from tests.lab.break_ins import record_break_in
from tests.lab.office import NEEDS

pytestmark = pytest.mark.needs(*NEEDS, "tcpdump", "hydra", "sshd", "ssh", "vsftpd", "curl")


@pytest.mark.parametrize("service", ["ssh", "ftp"])
@pytest.mark.parametrize("has_got_in", [False, True])
def test_a_break_in_is_told_from_a_failed_run(nidsd, tmp_path, service, has_got_in):
    capture, outcome = tmp_path / "run.pcap", "command" if has_got_in else "failed"
    attacker, _ = record_break_in(capture, service, outcome, fail_delay=True)
    alerts = nidsd("-r", capture).alerts
    found = [(one["nidsd"]["class"], one["alert"]["severity"], one["src_ip"]) for one in alerts]
    assert found == [("bruteforce", 2, attacker), *[("breakin", 1, attacker)] * has_got_in]
