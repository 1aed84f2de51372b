"""A device that joins after the learning time."""

import pytest

from tests import lan
from tests.lan import CLOUD, LAPTOP, capture, greeting, honest, lease
from tests.messages import DAY
from tests.webhook import Webhook

PHONE, NEW_MAC, NEWER_MAC = "192.168.1.50", "06:00:00:00:00:01", "06:00:00:00:00:02"


def home(*more):
    days = [honest(greeting(day * DAY + 50, LAPTOP, CLOUD, "a.example")) for day in range(6)]
    return capture(lan.morning(), *days, *more)


@pytest.fixture
def leads(nidsd, save):
    def of(frames, *options):
        records = nidsd("-r", save(frames), "--leads", "-", *options).records
        return [one["nidsd"] for one in records if one["nidsd"]["class"] == "new_device"]

    return of


@pytest.mark.parametrize(("day", "count"), [(2, 0), (4, 1)])
def test_it_is_one_lead_once_the_learning_time_is_over(leads, day, count):
    leases = [lease(day * DAY + at, PHONE, "tablet", NEW_MAC) for at in (0, 5, 3600)]
    assert [one["src_device"]["name"] for one in leads(home(*leases))] == ["tablet"] * count


@pytest.mark.parametrize("address", [PHONE, "192.168.1.51"])
def test_a_phone_that_changes_its_mac_is_not_new(leads, address):
    frames = lease(DAY, PHONE, "phone", NEW_MAC), lease(4 * DAY, address, "phone", NEWER_MAC)
    assert leads(home(*frames)) == []


def test_the_name_of_a_device_with_a_fixed_mac_hides_no_newcomer(leads):
    assert len(leads(home(lease(4 * DAY, PHONE, "camera", NEW_MAC)))) == 1


def test_a_nameless_random_mac_ranks_lower_and_says_why(leads):
    frames = lease(4 * DAY, PHONE, "", NEW_MAC), lease(5 * DAY, "192.168.1.51", "tv", NEWER_MAC)
    nameless, named = leads(home(*frames))
    assert nameless["rank"] < named["rank"] and "known phone" in nameless["doubt"]


def test_a_restart_makes_no_known_device_new_and_keeps_the_learning(leads, tmp_path):
    assert leads(home(), "--state", tmp_path / "state") == []
    later = capture(lease(7 * DAY, LAPTOP), lease(7 * DAY + 9, PHONE, "tablet", NEW_MAC))
    (lead,) = leads(later, "--state", tmp_path / "state")
    assert lead["src_device"]["mac"] == NEW_MAC


@pytest.mark.parametrize("options", [(), ("--notify-new-devices",)])
def test_it_is_sent_at_once_only_if_the_owner_asks(leads, options):
    with Webhook() as webhook:
        leads(home(lease(4 * DAY, PHONE, "tablet", NEW_MAC)), "--notify", webhook.url, *options)
    told = [one["message"].partition(":")[0] for one in webhook.messages]
    assert told == [f"new device tablet ({PHONE})"] * len(options)
