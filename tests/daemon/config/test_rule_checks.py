"""The one checker of mutes and `suppress`, and how a mute finds its device."""

import sqlite3
from contextlib import closing

import pytest

from nidsd.models.model_file import load_model, save_model
from tests.daemon.hub.sites import Direct, household
from tests.household import CAMERA, MACS
from tests.messages import CLOUD, LAPTOP, lease, with_macs
from tests.traffic import pcap, scan

MAC, OTHER_MAC, OTHER = "3c:22:fb:00:00:66", "02:00:00:00:00:77", "192.168.1.77"


@pytest.fixture
def replay(nidsd, save):
    """Of a scan by one of two devices."""

    def run(*options, names=(b"pi", b"tv")):
        leases = lease(0, MAC, LAPTOP, names[0]) + lease(1, OTHER_MAC, OTHER, names[1])
        capture = with_macs(leases + scan(2, LAPTOP, CLOUD), {LAPTOP: MAC, OTHER: OTHER_MAC})
        return nidsd("-r", save(capture), "--sensor", "home", *options)

    return run


@pytest.fixture
def state(tmp_path):
    return "--state", tmp_path / "state"


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("class=portscna", "did you mean portscan?"),
        ("class=shared_source", "there is no class"),
        ("class=beacon,src=10.0.0.5", "spaces between parts"),
        ("src=10.0.0.5,class=beacon", "spaces between parts"),
        ("device=pi\xa0class=beacon", "spaces between parts"),
        ("class=dos,portscan", "takes one class"),
        ("sensor=hom", "did you mean home?"),
        ("domain=https://example.com/a", "is a URL"),
        ("domain=example.com/a", "is a URL"),
        ("domain=203.0.113.5", "is an address"),
        ("domain=203.0.113.0/24", "is an address"),
        ("domain=2001:db8::1", "is an address"),
        ("domain=a.example,b.example", "is a list"),
        ("domain=example.com:443", "has a colon"),
        ("domain=cdn*.example.com", "has a wildcard"),
        ("port=22 port=80", "given twice"),
        ("src=10.0.0.1 SRC=10.0.0.2", "given twice"),
        ("src=10.0.0.1 dest=::1", "both be IPv4"),
    ],
)
def test_a_rule_that_can_match_nothing_is_refused_with_its_cause(nidsd, replay, state, rule, cause):
    replay(*state)
    assert cause in nidsd("mute", rule, *state).complaint(2)
    assert cause in replay("--suppress", rule).complaint(2)
    assert cause in replay("--suppress", rule, "--model", "none").complaint(2)


def test_a_flag_of_mute_is_not_dropped_for_a_second_one(nidsd, replay, state):
    replay(*state)
    for words in ("--domain", "a.example"), ("domain=a.example",):
        assert "twice" in nidsd("mute", *words, "--domain", "b.example", *state).complaint(2)


def test_letter_case_is_taken_as_it_is_meant(nidsd, replay, state):
    rule = "Class=PortScan SENSOR=Home"
    assert replay("--suppress", rule)[:2] == (0, "")
    assert replay(*state).alerts
    assert "1: class=portscan sensor=home," in nidsd("mute", rule, *state).stdout
    assert replay(*state)[:2] == (0, "")


def test_a_class_of_ones_own_model_can_be_muted_before_it_is_found(
    nidsd, replay, save, state, tmp_path
):
    shipped, path = load_model("gateway"), tmp_path / "own"

    def renamed(names):
        return [name.replace("portscan", "probe") for name in names]

    families = [
        one.model_copy(update={"classes": renamed(one.classes)}) for one in shipped.info.families
    ]
    save_model(shipped.with_info(classes=renamed(shipped.info.classes), families=families), path)
    assert [one["nidsd"]["class"] for one in replay("--model", path).alerts] == ["probe"]
    nidsd("-r", save(pcap([]), "empty.pcap"), "--model", path, *state)
    assert "class=probe," in nidsd("mute", "class=Probe", *state).stdout
    assert replay("--model", path, *state)[:2] == (0, "")
    settings = save(f"model = '{path}'\nsuppress = 'class=probe'", "nidsd.toml")
    assert replay("--config", settings, "--model", "none").status == 0


def test_silly_rules_that_a_state_holds_still_load_and_hide_nothing(nidsd, replay, state):
    replay(*state)
    rules = "class=portscna", "class=portscan,src=10.0.0.5", "domain=https://a.b/", "sensor=gone"
    with closing(sqlite3.connect(state[1] / "nidsd.db")) as database, database:
        for rule in rules:
            database.execute("INSERT INTO mutes (rule, note, made) VALUES (?, '', 0)", [rule])
    assert len(replay(*state).alerts) == 1
    assert nidsd("mute", "class=dos", *state).status == nidsd("unmute", 1, *state).status == 0
    assert len(nidsd("mute", *state).stdout.splitlines()) == len(rules)


@pytest.mark.parametrize(
    ("rule", "alerts", "warning"),
    [(f"src={OTHER} src={LAPTOP}", 0, "given twice"), ("sensor=north", 1, "no sensor 'north'")],
)
def test_a_settings_file_whose_rule_can_match_is_taken_with_a_warning(
    replay, save, rule, alerts, warning
):
    result = replay("--config", save(f"suppress = ['{rule}']", "nidsd.toml"))
    assert (result.status, len(result.alerts), result.stderr.count(warning)) == (0, alerts, 1)


def test_a_label_beats_an_announced_name_and_the_answer_names_the_device(nidsd, replay, state):
    replay(*state, "--device-labels", f"{MAC}=Büro NAS", names=(b"pi", "büro nas".encode()))
    for words in ("--device", "BÜRO NAS"), ("device=büro nas",):
        answer = nidsd("mute", *words, *state).stdout
        assert f"device={MAC}," in answer
        assert f"Büro NAS, calls itself pi, MAC {MAC}, address {LAPTOP}, made by Apple" in answer
    assert "none that nidsd has seen" in nidsd("mute", "--device", "10.9.9.9", *state).stdout


def test_at_a_hub_an_ambiguous_name_is_refused_with_the_candidates(nidsd, tmp_path):
    hub = Direct(tmp_path)
    with closing(hub.store):
        for site in "north", "south":
            hub.take(site, *household())
    mute = "mute", "--state", tmp_path, "--device"
    refusal = nidsd(*mute, "porch-camera").complaint(2)
    for site in "north", "south":
        assert f"{MACS[CAMERA]}@{site} (calls itself porch-camera" in refusal
    assert f"address {CAMERA}" in refusal
    assert "sensor=south," in nidsd(*mute, "porch-camera", "--sensor", "South").stdout
    assert "sensor=south," in nidsd(*mute, f"{MACS[CAMERA]}@south").stdout
    assert "no sensor" in nidsd(*mute, f"{MACS[CAMERA]}@west").complaint(2)
