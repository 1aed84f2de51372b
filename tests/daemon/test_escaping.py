"""What the owner types stays as typed, in any locale. What could steer a terminal does not."""

import json
import os

import pytest

from nidsd.daemon.escaping import printable
from tests.messages import CLOUD, LAPTOP, lease, with_macs
from tests.paths import DEMO
from tests.running import run_program
from tests.traffic import scan

MAC = "02:00:00:00:00:66"
TYPED = [
    "Salle\xa0TV",
    "居間\u3000テレビ",
    "Lab \U0001f469\u200d\U0001f52c",
    "\u0645\u06cc\u200c\u0631\u0648\u0645",
    "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
]
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def scan_by(name):
    return with_macs(lease(0, MAC, LAPTOP, name.encode()) + scan(1, LAPTOP, CLOUD), {LAPTOP: MAC})


@pytest.mark.parametrize("text", TYPED)
def test_a_label_and_a_note_stay_as_typed_and_a_rule_takes_the_label(nidsd, save, tmp_path, text):
    replay = "-r", save(scan_by("pi")), "--device-labels", f"{MAC}={text}"
    state = "--state", tmp_path / "state"
    [alert] = nidsd(*replay, *state, "--report", tmp_path / "page").alerts
    assert alert["nidsd"]["src_device"]["label"] == text
    assert f"<bdi>{text}</bdi>" in (tmp_path / "page").read_text()
    assert nidsd(*replay, "--suppress", f"device='{text}'")[:2] == (0, "")
    assert f"({text})" in nidsd("mute", "--device", text, "--note", text, *state).stdout
    assert json.loads(nidsd("status", "--json", *state).stdout)["mutes"][0]["note"] == text


@pytest.mark.parametrize("letter", "\n\x1b\x85\x9b\u2028\u202e\u2066\u200f\u061c\u200b\U000e0041")
def test_what_moves_hides_or_reorders_text_is_escaped(letter):
    assert printable(f"é\xa0é{letter}") == f"é\xa0é{ascii(letter)[1:-1]}"


@pytest.mark.parametrize("name", TYPED)
def test_a_name_from_the_network_hides_nothing_in_spaces_or_joiners(nidsd, save, name):
    [alert] = nidsd("-r", save(scan_by(name))).alerts
    assert alert["nidsd"]["src_device"]["name"].isprintable()


def test_commands_work_in_an_ascii_locale(nidsd, save, tmp_path):
    def run(*arguments):
        result = run_program(*arguments, env=os.environ | ASCII)
        assert result.status == 0, result.stderr
        return result.stdout

    state = "--state", tmp_path / "étât"
    settings = save(f"device_labels = '{MAC}=Café'", "réglages.toml")
    run("-r", save(scan_by("pi"), "é.pcap"), "--config", settings, *state)
    assert "from Café" in run("status", *state)
    assert f"device={MAC}" in run("mute", "--device", "Café", "--note", "déjà vu", *state)
    assert "(déjà vu)" in nidsd("mute", *state).stdout
    table = nidsd("-r", DEMO, "--model", "none", "--flows", "-").stdout.replace("NeedLabel", "Zoë")
    assert ",Zoë," in run("predict", save(table, "flows.csv"), "--model", "lycos78")


def test_an_argument_that_is_no_text_gets_a_message(nidsd, tmp_path):
    nidsd("-r", DEMO, "--state", tmp_path)
    assert "cannot be written as utf-8" in nidsd("mute", "\udcff", "--state", tmp_path).complaint()
