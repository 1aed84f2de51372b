"""Days of alerts and outages, on a clock of the test's own."""

import random
from bisect import bisect
from itertools import pairwise
from typing import NamedTuple

import pytest

from nidsd.daemon.outputs.notify.backlog import NEVER, Backlog
from nidsd.daemon.outputs.notify.fairness import MAX_NOTICES, bounded
from nidsd.daemon.outputs.notify.messages import IN_A_BUNDLE, Notice
from nidsd.daemon.outputs.notify.outcome import Result

HOUR, DAY = 3600, 86400


class Try(NamedTuple):
    time: float
    notices: list
    result: Result
    given_up: list


def alert(time, source, severity=1, sensor=""):
    return time, Notice(f"{time}", severity, "", "", "", 1, sensor, source, source, "portscan")


def tries_of(alerts, answer=lambda time, notices: Result.SENT):
    backlog, tries, now = Backlog(), [], 0
    for time, notice in [*sorted(alerts), (NEVER, None)]:
        while (due := backlog.next_message(now))[0] < time:
            now = max(now, due[0])
            result = answer(now, due[1])
            tries.append(Try(now, due[1], result, backlog.note(due[1], result, now)))
            assert len(tries) < 5000
        if notice:
            backlog.add([notice], now := time)
    return tries


def delay_of(real, others):
    named = (one for one in tries_of([real, *others]) if real[1] in one.notices[:IN_A_BUNDLE])
    return next(named).time - real[0]


def delivered(tries):
    return sum(n.alerts for one in tries if one.result is Result.SENT for n in one.notices)


@pytest.mark.parametrize("severity", [1, 2])
@pytest.mark.parametrize("sources", [1, 10])
def test_a_real_scan_is_named_within_seconds_after_ten_harmless_ones(sources, severity):
    harmless = [alert(3 * n, f"noisy{n % sources}", severity) for n in range(10)]
    assert delay_of(alert(30, "real", severity), harmless) < 5


def test_a_day_of_one_sources_noise_delays_no_other():
    noise = [alert(time, "noisy") for time in range(0, DAY, 61)]
    assert delay_of(alert(DAY - 999, "real", 2), noise) <= 2


@pytest.mark.parametrize(("sensor", "noisy_sensor", "severity"), [("", "", 2), ("a", "b", 1)])
def test_forged_sources_leave_a_reserve_for_graver_alerts_and_other_sensors(
    sensor, noisy_sensor, severity
):
    noise = [alert(time, f"forged{time}", severity, noisy_sensor) for time in range(0, HOUR, 3)]
    for time in 100.5, 1000.5, 3000.5:
        assert delay_of(alert(time, "real", severity=1, sensor=sensor), noise) < 45


@pytest.mark.parametrize("seed", range(4))
def test_no_day_has_250_tries_that_reach_the_service_and_every_alert_is_accounted_for(seed):
    chance = random.Random(seed)
    times = [*range(0, 600, 3), *(chance.uniform(0, 2 * DAY) for _ in range(2000))]
    alerts = [
        alert(time, f"{time}", chance.choice([1, 1, 2, 3]), f"{time}" * (seed % 2))
        for time in times
    ]
    results = list(Result) if seed > 1 else [Result.SENT]
    tries = tries_of(alerts, lambda time, notices: chance.choice(results))
    reached = [one.time for one in tries if one.result is not Result.UNREACHABLE]
    assert 200 < max(bisect(reached, time + DAY) - at for at, time in enumerate(reached)) < 250
    assert delivered(tries) + sum(n.alerts for one in tries for n in one.given_up) == len(alerts)


@pytest.mark.parametrize("outage", [Result.UNREACHABLE, Result.UNAVAILABLE])
def test_an_outage_of_twelve_hours_loses_no_alert(outage):
    alerts = [alert(time, f"host{time % 7}") for time in range(0, 12 * HOUR, 100)]
    tries = tries_of(alerts, lambda time, notices: outage if time < 12 * HOUR else Result.SENT)
    assert delivered(tries) == len(alerts)
    assert tries[-1].time < 12.5 * HOUR


@pytest.mark.parametrize(
    ("result", "count"),
    [(Result.PARTIAL, 1), (Result.UNKNOWN, 3), (Result.REFUSED, 3), (Result.UNAVAILABLE, 150)],
)
def test_tries_that_reach_the_service_back_off_and_end(result, count):
    tries = tries_of([alert(0, "host")], lambda time, notices: result)
    pauses = [b.time - a.time for a, b in pairwise(tries)]
    assert (len(tries), len(tries[-1].given_up), pauses) == (count, 1, sorted(pauses))


def test_a_message_that_alone_draws_a_server_error_is_given_up_while_others_go():
    def answer(time, notices):
        return Result.UNAVAILABLE if any(one.source == "bad" for one in notices) else Result.SENT

    tries = tries_of([alert(0, "bad"), *(alert(n * 900, f"good{n}") for n in range(1, 6))], answer)
    assert delivered(tries) == 5
    assert [one.time < HOUR for one in tries if one.given_up] == [True]


@pytest.mark.parametrize("is_hub", [False, True])
def test_a_flood_displaces_only_its_own_notices(is_hub):
    quiet = [alert(n, f"quiet{n}", 2, "south" * is_hub)[1] for n in range(50)]
    flood = [alert(n, f"{n * is_hub}", 1, "north" * is_hub)[1] for n in range(1000)]
    kept = bounded(flood[:500] + quiet + flood[500:])
    assert set(quiet) < set(kept)
    assert (len(kept), sum(one.alerts for one in kept)) == (MAX_NOTICES, 1050)
