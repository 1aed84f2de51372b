"""Child processes that always end: on request, or by themselves at a time limit."""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# `timeout` stays as the program's parent, so the program leaves its own id in a file.
_WRITE_PID_AND_EXEC = 'echo $$ >"$0" && exec "$@"'


class LabError(RuntimeError):
    """A command of the lab failed, or something that was awaited never happened."""


def wait_until(condition: Callable[[], object], what: str, timeout: float = 30) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout} s in vain for {what}")
        time.sleep(0.005)


class Process:
    """A program in a process group of its own, with its output in files under `folder`.

    The limit is kept by `timeout` and not by Python, so it holds even if the tests are killed.
    `launcher` is a command prefix that prepares the surroundings and then execs its arguments.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        launcher: Sequence[str],
        folder: Path,
        time_limit: float,
        env: Mapping[str, str],
        input: str = "",
    ) -> None:
        if time_limit <= 0:
            raise ValueError("the time limit must be positive")  # `timeout 0` means no limit
        self.command = shlex.join(command)
        self._folder = folder
        self._texts: dict[str, str] = {}
        (folder / "stdin").write_text(input)
        (folder / "pid").touch()
        limiter = ["timeout", "--signal=KILL", str(time_limit)]
        pid_writer = ["sh", "-c", _WRITE_PID_AND_EXEC, str(folder / "pid")]
        with (
            (folder / "stdin").open("rb") as stdin,
            (folder / "stdout").open("wb") as stdout,
            (folder / "stderr").open("wb") as stderr,
        ):
            self._leader = subprocess.Popen(
                [*limiter, *launcher, *pid_writer, *command],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=env,
                start_new_session=True,
            )

    @property
    def stdout(self) -> str:
        """Everything written so far."""
        return self._read("stdout")

    @property
    def stderr(self) -> str:
        return self._read("stderr")

    @property
    def returncode(self) -> int | None:
        """None while it runs; minus the signal's number if a signal ended it."""
        return self._leader.poll()

    @property
    def pid(self) -> int:
        self.wait_for(lambda: self._read("pid"), "its launch")
        return int(self._read("pid"))

    def send_signal(self, number: int) -> None:
        """Signal the program alone, not its children."""
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def wait(self) -> int:
        """Wait for the end, which the time limit guarantees, and return the exit status."""
        return self._leader.wait()

    def wait_for(self, condition: Callable[[], object], what: str, timeout: float = 30) -> None:
        """Like `wait_until`, but give up as soon as the program ends, and show its output."""
        try:
            wait_until(lambda: self.returncode is not None or condition(), what, timeout)
        except LabError as error:
            raise self.failure(str(error)) from None
        if self.returncode is not None and not condition():
            raise self.failure(f"ended with status {self.returncode} before {what}")

    def stop(self, grace: float = 10) -> int:
        """Send SIGTERM, kill the group if that is not enough, and return the exit status."""
        try:
            self.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._leader.wait(grace)
        finally:
            self.kill()
        return self.wait()

    def kill(self) -> None:
        # Once the leader is reaped, its id may be someone else's.
        if self.returncode is None:
            os.killpg(self._leader.pid, signal.SIGKILL)
            self._leader.wait()
        self._read("stdout")
        self._read("stderr")

    def failure(self, problem: str) -> LabError:
        return LabError(f"{self.command}: {problem}\n{self.stdout[-2000:]}{self.stderr[-2000:]}")

    def _read(self, name: str) -> str:
        with suppress(FileNotFoundError):  # the lab is gone, and the last reading stands
            self._texts[name] = (self._folder / name).read_text(errors="replace")
        return self._texts[name]
