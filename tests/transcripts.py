"""Types the `console` blocks of a page of the manual into a real shell, on a terminal."""

import os
import re
import select
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from typing import NamedTuple

from tests.paths import ROOT

PATIENCE_SECONDS = 60
PROMPT = "<status $?>"
PROMPTED = re.compile(r"(.*)<status (\d+)>$", re.DOTALL)
# A command goes on after a backslash, and to the end of a here-document.
COMMAND = re.compile(r"^\$ ([^\n]*<<'EOF'\n.*?\nEOF|(?:[^\n]*\\\n)*[^\n]*)\n", re.M | re.DOTALL)
# The program under test is built already, and a test must not install anything.
NO_REBUILD = "alias make='make --old-file=.venv/program'"


class Step(NamedTuple):
    command: str
    shown: str


def blocks_in(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


def steps_in(page):
    steps = []
    for block in blocks_in(page, "console"):
        before, *parts = COMMAND.split(block)
        assert not before, "a block starts with a command"
        steps += map(Step, parts[::2], parts[1::2])
    return steps


def lines_of(output):
    """What stays on the screen, without colours, blank lines or differences in spacing."""
    kept = (line.rpartition("\x1b[2K")[2] for line in output.split("\n"))
    plain = (" ".join(re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", line).split()) for line in kept)
    return [line for line in plain if line]


def make_clone(folder):
    """A folder that looks like a built clone, so that commands leave no file in the real one."""
    for name in ("Makefile", "pyproject.toml", "daemon", "features", "models", "tests"):
        (folder / name).symlink_to(ROOT / name)
    (folder / ".venv").symlink_to(sys.prefix)


class Shell:
    def __init__(self, terminal):
        self._terminal = terminal
        self._read_to_prompt()

    def run(self, command):
        """Returns the exit status and the output."""
        os.write(self._terminal, f"{command}\n".encode())
        return self._read_to_prompt()

    def run_until(self, command, is_expected):
        """Repeats a command that only reads, as a reader does who was too quick."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            status, output = self.run(command)
            if (not status and is_expected(output)) or time.monotonic() > deadline:
                return status, output
            time.sleep(0.2)

    def _read_to_prompt(self):
        received = b""
        while not (match := PROMPTED.match(received.decode(errors="replace"))):
            is_ready = select.select([self._terminal], [], [], PATIENCE_SECONDS)[0]
            assert is_ready, f"no prompt after: {received!r}"
            received += os.read(self._terminal, 65_536)
        return int(match[2]), match[1]


@contextmanager
def shell_in(folder, *launcher):
    """An interactive bash. `launcher` is a command that starts it, such as unshare."""
    ours, theirs = os.openpty()
    modes = termios.tcgetattr(theirs)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment |= {"HOME": str(folder), "HISTFILE": "", "TERM": "dumb", "LANG": "C.UTF-8"}
    environment |= {"VIRTUAL_ENV_DISABLE_PROMPT": "1"}
    bash = "env", f"PS1={PROMPT}", "PS2=", "bash", "--norc", "--noediting", "-i"
    command = *launcher, "setsid", "--ctty", *bash
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, cwd=folder, env=environment, **streams) as process:
        os.close(theirs)
        try:
            shell = Shell(ours)
            shell.run(NO_REBUILD)
            yield shell
        finally:
            os.close(ours)
            process.kill()
