"""Messages to a person, through Apprise and a webhook on loopback."""

import subprocess

import pytest

from nidsd.daemon.outputs.notify import backlog
from tests.lab import wait_until
from tests.messages import LAPTOP, check_ins, lease, with_macs
from tests.paths import NIDSD
from tests.running import run_program
from tests.traffic import CLIENT, SERVER, in_order, pcap, scan, udp
from tests.webhook import SECRET, Webhook

MAC = "02:00:00:00:00:66"


@pytest.fixture
def hook():
    with Webhook() as server:
        yield server


def test_a_message_says_who_whom_what_how_much_and_how_to_mute_it(nidsd, save, hook, tmp_path):
    packets = lease(0, MAC, LAPTOP, b"pi <!channel> @everyone [x](y)") + scan(1, LAPTOP)
    options = "--notify", hook.url, "--state", tmp_path / "state", "--sensor", "office"
    (alert,) = nidsd("-r", save(with_macs(packets, {LAPTOP: MAC})), *options).alerts
    (message,) = hook.messages
    name = "pi ??channel? ?everyone ?x?(y)"
    assert message["title"] == f"office: port scan from {name} ({LAPTOP}) to 10.0.0.2"
    assert alert["nidsd"]["evidence"]["summary"] in message["message"]
    command = message["message"].splitlines()[-1].partition(": nidsd ")[2].split()
    assert nidsd(*command, "--state", tmp_path / "state").status == 0


@pytest.mark.parametrize(("options", "sent"), [((), 0), (("--notify-severity", 3), 1)])
def test_scans_from_outside_are_sent_only_if_asked_and_leads_never(
    nidsd, save, hook, options, sent
):
    capture = save(pcap(in_order(scan(scanner="203.0.113.9"), check_ins())))
    assert "1 lead" in nidsd("-r", capture, "--notify", hook.url, *options).stderr
    assert [message["message"].count("from") for message in hook.messages] == [1] * sent


def test_a_burst_is_one_digest_that_counts_those_over_the_cap(nidsd, save, hook, monkeypatch):
    monkeypatch.setattr(backlog, "GATHERING_SECONDS", 99)
    scans = (scan(n / 50, f"10.{n}.0.1", f"11.{n}.0.2", 45) for n in range(250))
    nidsd("-r", save(pcap(in_order(*scans))), "--notify", hook.url)
    (message,) = hook.messages
    assert "250 alerts" in message["title"]
    assert "And 245 more" in message["message"]
    assert len(message["message"].encode()) < 4096


def test_it_is_retried_across_an_outage_while_the_run_goes_on(hook, tmp_path):
    hook.status, command = 503, [NIDSD, "-r", "-", "--notify", hook.url]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(pcap([*scan(), udp(9, CLIENT, SERVER)]))
        wait_until(lambda: hook.tries, "the first try", 60)
        hook.status = 200
        wait_until(lambda: hook.messages, "the message", 60)
        errors = process.communicate(timeout=60)[1].decode()
    assert len(hook.messages) == 1
    assert "notify 1:json: 1 message sent" in errors
    assert SECRET not in errors


def test_what_was_not_sent_goes_once_after_a_restart(nidsd, save, hook, tmp_path):
    options = "--notify", hook.url, "--state", tmp_path / "state"
    hook.status = 500
    assert "1 alert not sent" in nidsd("-r", save(pcap(scan())), *options).stderr
    for path in (tmp_path / "state").iterdir():
        assert SECRET.encode() not in path.read_bytes()
        assert not path.stat().st_mode & 0o007
    hook.status = 200
    for _ in range(2):
        nidsd("-r", save(pcap([])), *options)
    (message,) = hook.messages
    assert "10.0.0.66" in message["title"]


@pytest.mark.parametrize("url", [f"nosuch://{SECRET}@127.0.0.1", SECRET, f"json://:{SECRET}@"])
def test_a_bad_url_is_refused_without_being_shown(save, url):
    assert SECRET not in run_program("-r", save(pcap([])), "--notify", url).complaint(2)


def test_too_many_urls_are_refused_without_being_shown(nidsd, save):
    config = save(f"notify = {[f'json://127.0.0.1/{SECRET}{n}' for n in range(9)]}", "nidsd.toml")
    assert SECRET not in nidsd("-r", "x", "--config", config).complaint(2)


def test_the_doctor_sends_a_test_only_when_told_and_guards_the_secret(nidsd, save, hook):
    config = save(f"notify = '{hook.url}'", "nidsd.toml")
    doctor = "doctor", "--pcap", save(pcap([])), "--config", config
    config.chmod(0o644)
    assert "anyone can read the URLs" in nidsd(*doctor).stdout
    config.chmod(0o640)
    assert (nidsd(*doctor).status, hook.tries) == (0, 0)
    assert (nidsd(*doctor, "--send-test").status, len(hook.messages)) == (0, 1)
    hook.status = 403
    refused = nidsd(*doctor, "--send-test")
    assert (refused.status, "HTTP 403" in refused.stdout) == (1, True)
    assert SECRET not in refused.stdout + refused.stderr


def test_a_run_that_does_not_notify_imports_no_apprise(save):
    imports = run_program("-r", save(pcap(scan())), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "numpy" in imports
    assert not any(name in imports for name in ("apprise", "sqlite3", "starlette"))
