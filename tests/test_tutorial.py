"""Runs every command of docs/tutorial.md, and compares its output with what the page shows."""

import re

import pytest

from tests.paths import ROOT
from tests.transcripts import blocks_in, lines_of, make_clone, shell_in, steps_in

PAGE = (ROOT / "docs/tutorial.md").read_text()
# With a /run of its own too, the shell leaves no namespace or process behind when it is killed.
ISOLATED = "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"
ONLY_READS = re.compile(r"cat \w|head |nidsd status|ip netns exec \S+ curl")
INCIDENT_ID = re.compile(r"\b[0-9a-f]{12}\b")
VARIES_IN_A_REPLAY = re.compile(r"(?<=packets in )[\d.]+ s")
VARIES_LIVE = re.compile(
    r"""
      \d{4}-\d\d-\d\d\ \d\d:\d\d(:\d\d)?                        # a date and time
    | (under\ )?\b[\d.]+\ ?(s|seconds|min)\b                    # a duration
    | ([0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}(\ \(.*\))?             # a MAC, and nmap's vendor for it
    | [\d,]+\ (?=packets|ports\ on\ 1|refused) | \d+\ devices?  # counts that depend on timing
    | (?<=^\[\d\])(\ \d+|[-+])                                  # a job's process id or mark
    | (?<=Nmap\ )\d[\w.]+                                       # a version
    """,
    re.VERBOSE,
)


def steady_lines(output, command):
    varies = VARIES_IN_A_REPLAY if command == "make demo" else VARIES_LIVE
    return [varies.sub("*", INCIDENT_ID.sub("ID", line)) for line in lines_of(output)]


def test_every_block_of_the_tutorial_is_one_that_is_run():
    assert PAGE.count("```") == 2 * len(blocks_in(PAGE, "console"))
    assert len(steps_in(PAGE)) == PAGE.count("\n$ ")


def test_the_readme_shows_the_first_alert_of_the_demo():
    demo = steps_in(PAGE)[0]
    assert demo.command == "make demo"
    assert demo.shown.splitlines()[1] in (ROOT / "README.md").read_text()


@pytest.mark.needs("root", "make", "unshare", "setsid", "ip", "nmap", "curl")
def test_the_tutorial_does_what_it_shows(tmp_path):
    make_clone(tmp_path)
    incident_id = ""
    with shell_in(tmp_path, *ISOLATED) as shell:
        assert shell.run("mount -t tmpfs tmpfs /run") == (0, "")
        for command, shown in steps_in(PAGE):
            expected = steady_lines(shown, command)

            def is_expected(output, command=command, expected=expected):
                return steady_lines(output, command) == expected

            if ONLY_READS.match(command):
                status, output = shell.run_until(command, is_expected)
            else:
                status, output = shell.run(INCIDENT_ID.sub(incident_id, command))
            assert (status, steady_lines(output, command)) == (0, expected), command
            if command == "cat messages.txt":
                incident_id = INCIDENT_ID.search(output)[0]

        assert shell.run("ip netns list; jobs") == (0, "")
    assert not (tmp_path / "tutorial").exists()
