"""Tries, and what a made-up model makes of them: guessing, web attacks and break-ins."""

from itertools import chain

import pytest

from nidsd.features.context.feature_names import GATEWAY_FEATURES
from nidsd.features.rows.lycos_names import LYCOS_FEATURES
from tests.correlating import RELEASED_FEATURES, MadeUpModel, correlate
from tests.features.facts.test_facts import (
    INSIDER,
    OUTSIDER,
    SERVER,
    SSH,
    browsing,
    each,
    guesses,
    sessions,
    sweep,
    syn_flood,
)
from tests.traffic import conversation, scan, tcp, udp

CLASSES = ["bruteforce", "ddos", "dos", "portscan", "webattack"]
COMMAND = (*SSH[:-1], 28, 112, 628, 200, 72, 36, 300)


def model(name, score=1.0, features=GATEWAY_FEATURES):
    return MadeUpModel(lambda row: (name, score), CLASSES, features=features)


def found(packets, opinion, **settings):
    return [one.finding.attack for one in correlate(packets, opinion, **settings).starts]


def answer(status, size=300):
    return f"HTTP/1.1 {status} ".encode().ljust(size, b"x")


def requests(count, status, size=lambda n: 100 + n % 9):
    return list(chain(*((size(n), answer(status)) for n in range(count))))


def missing_pages(count=200, status=404, **sizes):
    return sessions(1, 1, 80, requests(count, status, **sizes))


def login(at, turns, client=OUTSIDER, port=22, waits=None):
    return conversation(at, f"{client}:{2000 + at % 60_000}", f"{SERVER}:{port}", turns, waits)


def break_in(turns=COMMAND, at=100, tries=15, **where):
    return guesses(tries, 3, lambda n: OUTSIDER) + login(at, turns, **where)


def kerberos(n, size=180):
    ends = f"{INSIDER}:{2000 + n}", f"{SERVER}:88"
    return [udp(n / 5, *ends, 200 + n % 5), udp(n / 5 + 0.01, *ends[::-1], size + n % 5)]


def varied(n):
    return 100 + n % 5, 300


def in_one_connection(count):
    tries = chain(*((12, 34, 10 + n % 6, 22) for n in range(count)))
    return sessions(1, 1, 21, [0, 20, *tries])


RUNS = {  # each with its number of tries
    "a connection for each": lambda count: guesses(count, 3),
    "a name and a password for each, in one connection": in_one_connection,
    "datagrams to Kerberos": lambda count: each(count, kerberos),
    "an unknown protocol": lambda count: sessions(count, 1, 7777, lambda n: (30 + n % 5, 4)),
    "refused requests": lambda count: missing_pages(count, 401),
}


@pytest.mark.parametrize("name", RUNS)
def test_tries_are_guessing_only_if_there_are_enough_and_the_model_agrees(name):
    events = correlate(RUNS[name](40), model("bruteforce"))
    assert [one.finding.attack for one in events.starts] == ["bruteforce"]
    assert 38 <= events[-1].record.nidsd.evidence.tries <= 41
    assert found(RUNS[name](8), model("bruteforce")) == []
    assert found(RUNS[name](40), model("bruteforce", 0.4)) == []


@pytest.mark.parametrize(
    ("port", "opinion", "needed"),
    [
        (21, "bruteforce", 10),
        (7777, "bruteforce", 30),
        (80, "bruteforce", 30),
        (80, "webattack", 60),
    ],
)
def test_the_tries_that_an_alert_needs(port, opinion, needed):
    few, enough = (sessions(n, 0.1, port, varied) for n in (needed - 1, needed + 1))
    assert (found(few, model(opinion)), found(enough, model(opinion))) == ([], [opinion])


def test_the_model_must_be_surer_of_tries_that_show_no_sign_of_failure():
    assert found(guesses(20, 3), model("bruteforce", 0.6)) == ["bruteforce"]
    assert found(sessions(20, 3, 22, (25, 41)), model("bruteforce", 0.8)) == []


@pytest.mark.parametrize(("score", "attacks"), [(0.97, []), (1.0, ["bruteforce"])])
def test_a_lone_verdict_must_be_certain(score, attacks):
    assert found(in_one_connection(15), model("bruteforce", score)) == attacks


def test_logins_that_get_their_kerberos_tickets_are_no_tries():
    assert found(each(200, lambda n: kerberos(n, 180 + 600 * (n % 2))), model("bruteforce")) == []


def test_polling_and_typing_are_no_guesses():
    assert found(sessions(1, 1, 5001, (56, 74, 57, 74) * 500), model("bruteforce")) == []
    assert found(sessions(1, 1, 22, (*SSH, *(36, 36) * 100)), model("bruteforce")) == []


def test_a_remote_desktop_connection_is_one_try():
    assert found(sessions(4, 1, 3389, (43, 19, *(34, 37) * 8)), model("bruteforce")) == []


def test_the_connections_of_a_slowloris_are_no_guesses_as_they_end():
    def opinion(row):
        return "bruteforce" if row["client_closed"] else "dos", 1.0

    held = sessions(80, 0.05, 6379, (100, 60), {1: 20})
    assert found(held, MadeUpModel(opinion, CLASSES, features=GATEWAY_FEATURES)) == ["dos"]


def test_answers_that_differ_are_no_tries():
    pages = sessions(60, 1, 80, lambda n: (300, int(100 * 1.11 ** (n * 7 % 55))))
    assert found(pages, model("webattack")) == []


@pytest.mark.parametrize(("port", "attacks"), [(80, ["webattack"]), (21, []), (7777, [])])
def test_only_a_web_server_can_be_under_a_web_attack(port, attacks):
    assert found(sessions(90, 0.5, port, (100, 300)), model("webattack")) == attacks


@pytest.mark.parametrize("opinion", ["webattack", "dos"])
def test_fast_requests_are_one_alert_of_the_class_that_the_model_finds(opinion):
    assert found(sessions(900, 0.01, 80, (100, 300)), model(opinion)) == [opinion]


def test_a_poller_whose_odd_flow_the_model_dislikes_gives_nothing():
    def opinion(row):
        return "bruteforce", float(row["client_first_turn"] == 101)

    polls = sessions(600, 5, 80, lambda n: (100 + (n % 6 == 5), 300))
    assert correlate(polls, MadeUpModel(opinion, CLASSES, features=GATEWAY_FEATURES)).starts == []


def test_the_sources_other_tries_neither_hide_its_guessing_nor_join_it():
    def opinion(row):
        return "bruteforce", row["to_login_port"]

    packets = guesses(15, 10) + sessions(900, 0.2, 443, (500, 900)) + browsing()
    events = correlate(packets, MadeUpModel(opinion, CLASSES, features=GATEWAY_FEATURES))
    last = [one for one in events if one.finding.attack == "bruteforce"][-1]
    assert (last.finding.is_lead, last.evidence.flows, last.evidence.ports) == (False, 15, 1)


@pytest.mark.parametrize(
    ("packets", "attacks"),
    [
        (missing_pages, ["webattack"]),
        (lambda: missing_pages(50), []),
        (lambda: missing_pages(status=200), []),
        (lambda: missing_pages(status=401), ["bruteforce"]),
        (lambda: missing_pages(size=lambda n: 100), []),
        (lambda: sessions(100, 10, 22, (25, 41)), []),
    ],
)
def test_a_model_that_cannot_judge_tries_needs_signs_of_failure(packets, attacks):
    assert found(packets(), model("webattack", features=RELEASED_FEATURES)) == attacks


def test_no_status_is_read_without_names():
    opinion = model("webattack", features=RELEASED_FEATURES)
    assert found(missing_pages(), opinion, names=False) == []


@pytest.mark.parametrize("features", [GATEWAY_FEATURES, RELEASED_FEATURES, LYCOS_FEATURES])
def test_work_after_guessing_is_an_alert_of_its_own_at_severity_1(features):
    guessing, work = correlate(break_in(), model("bruteforce", features=features)).starts
    assert (guessing.finding.attack, guessing.finding.severity) == ("bruteforce", 2)
    assert (work.finding.attack, work.finding.severity) == ("breakin", 1)
    assert str(work.finding.flow.client) == OUTSIDER
    assert "probably got in" in work.evidence.details.summary


BREAK_INS = {
    "a download": (True, lambda: break_in((*SSH[:-1], 28, 112, 60_000))),
    "a short session, after the guess that was right": (
        True,
        lambda: break_in((*SSH[:-1], 144), at=50) + login(100, (*SSH[:-1], 28, 112, 200, 68, 300)),
    ),
    "hours later": (True, lambda: break_in(at=20_000)),
    "two days later": (False, lambda: break_in(at=180_000)),
    "a login that leaves at once": (False, lambda: break_in((*SSH[:-1], 28))),
    "a failure with another client": (
        False,
        lambda: break_in((41, 21, 1536, 1000, 1208, 1564, 44, 44, 68, 60, 148, 60)),
    ),
    "another source": (False, lambda: break_in(client="203.0.113.67")),
    "another service": (False, lambda: break_in(port=2222)),
    "after a few mistakes": (False, lambda: break_in(tries=5)),
}


@pytest.mark.parametrize("name", BREAK_INS)
def test_only_the_guessers_own_work_is_a_break_in(name):
    is_one, packets = BREAK_INS[name]
    assert found(packets(), model("bruteforce")).count("breakin") == is_one


def test_work_after_tries_that_the_model_clears_is_no_break_in():
    assert found(break_in(), model("bruteforce", 0.0)) == []


def test_a_page_after_guessing_at_a_web_login_is_no_break_in():
    packets = sessions(45, 1, 80, (100, 300)) + login(50, (300, 60_000), INSIDER, 80)
    assert found(packets, model("bruteforce")) == ["bruteforce"]


@pytest.mark.parametrize(
    ("rule", "attacks"),
    [("class=bruteforce", ["breakin"]), ("class=breakin", ["bruteforce"]), (f"src={OUTSIDER}", [])],
)
def test_muting_the_guessing_does_not_hide_the_break_in(rule, attacks):
    assert found(break_in(), model("bruteforce"), suppress=[rule]) == attacks


def test_later_sessions_join_the_break_in():
    packets = break_in() + login(200, (*COMMAND, 36, 60_000))
    events = correlate(packets, model("bruteforce"))
    assert [one.finding.attack for one in events.starts] == ["bruteforce", "breakin"]
    last = [one for one in events if one.finding.attack == "breakin"][-1]
    assert "2 connections went on past the login" in last.evidence.details.summary


@pytest.mark.parametrize(
    ("attack", "packets"),
    [
        ("portscan", scan),
        ("bruteforce", lambda: guesses(15, 3)),
        ("dos", lambda: syn_flood(INSIDER)),
    ],
)
def test_a_model_of_finished_flows_needs_the_facts_and_they_need_it(attack, packets):
    assert found(packets(), model(attack, features=LYCOS_FEATURES)) == [attack]
    doubted = correlate(packets(), model(attack, 0.0, LYCOS_FEATURES))
    assert len(doubted.starts) == (attack == "portscan")  # its count is decisive
    alone = correlate(browsing(100), model(attack, features=LYCOS_FEATURES))
    assert alone.starts == []
    assert alone.leads or attack == "dos"  # whose votes go by target


@pytest.mark.parametrize(("name", "is_alert"), [("botnet", False), ("miner", True)])
def test_a_class_without_facts_alerts_alone_unless_it_is_one_of_the_papers(name, is_alert):
    opinion = MadeUpModel(lambda row: (name, 1.0), [name], features=LYCOS_FEATURES)
    events = correlate(browsing(100), opinion)
    assert (len(events.starts), len(events.leads)) == (is_alert, not is_alert)


def test_a_binary_model_needs_the_facts_of_any_class():
    binary = MadeUpModel(lambda row: ("attack", 1.0), ["attack"], features=LYCOS_FEATURES)
    assert found(guesses(15, 3), binary) == ["attack"]
    assert found(browsing(100), binary) == []


def test_probes_that_make_no_row_still_count_beside_a_model_of_finished_flows():
    probes = each(300, lambda n: tcp(n / 100, f"{INSIDER}:5000", f"{SERVER}:{n + 1}", "F"))
    assert found(probes, model("portscan", features=LYCOS_FEATURES)) == ["portscan"]


@pytest.mark.parametrize("features", [GATEWAY_FEATURES, LYCOS_FEATURES])
def test_batches_change_no_event(features):
    def told(**settings):
        packets = break_in() + missing_pages() + scan(at=1)
        return [
            one.record for one in correlate(packets, model("webattack", 1, features), **settings)
        ]

    assert told(batch_size=1) == told(batch_size=70, threads=2) == told()


@pytest.mark.parametrize(
    ("hosts", "silence", "attacks"), [(60, 0, []), (60, 1, ["portscan"]), (300, 0, ["portscan"])]
)
def test_handshakes_in_flight_at_the_end_are_no_scan_unless_very_many(hosts, silence, attacks):
    packets = [*sweep(hosts, 0.001), udp(0.3 + silence, "10.9.9.1:9", "10.9.9.2:9")]
    assert found(packets, model("portscan")) == attacks
