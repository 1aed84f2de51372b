"""One network namespace, and commands that run in it as if on a machine of their own.

Each command has a private mount namespace, with the lab's own /run, host name and resolver.
"""

import ctypes
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.lab.process import LabError, Process, wait_until

Argument = str | int | float | Path

_NAMED = Path("/run/netns")
_CLONE_NEWNET = 0x40000000


class Namespace:
    def __init__(self, name: str, lab_folder: Path, time_limit: float) -> None:
        self.name = name
        self.netns = f"{lab_folder.name}-{name}"  # as unique as the temporary folder
        self.folder = lab_folder / name
        self._time_limit = time_limit
        self._processes: list[Process] = []
        self._mounts: dict[str, Path] = {}
        self.folder.mkdir()
        self.folder.chmod(0o755)
        self._hide_machine()
        _ip_netns("add", self.netns)

    def run(
        self,
        *command: Argument,
        timeout: float = 30,
        check: bool = True,
        env: Mapping[str, str] | None = None,
        input: str = "",
    ) -> subprocess.CompletedProcess[str]:
        """Run a command to its end. Running out of time is an error even without `check`."""
        process = self.start(*command, time_limit=timeout, env=env, input=input)
        try:
            status = process.wait()
        finally:
            process.kill()
            self._processes.remove(process)
        if status == -signal.SIGKILL:
            raise process.failure(f"killed, with a time limit of {timeout} s")
        if check and status != 0:
            raise process.failure(f"exit status {status}")
        return subprocess.CompletedProcess(command, status, process.stdout, process.stderr)

    def start(
        self,
        *command: Argument,
        time_limit: float | None = None,
        env: Mapping[str, str] | None = None,
        input: str = "",
        mounts: Mapping[str, Path] | None = None,
    ) -> Process:
        """Start a command that is killed at its time limit (by default the lab's) or at teardown.

        `env` adds to the environment. `mounts` maps a path to what the command sees there.
        """
        process = Process(
            [str(argument) for argument in command],
            launcher=self._launcher({**self._mounts, **(mounts or {})}),
            folder=self.new_folder("process"),
            time_limit=self._time_limit if time_limit is None else time_limit,
            env={**_inherited_environment(), "HOME": str(self.folder), **(env or {})},
            input=input,
        )
        self._processes.append(process)
        return process

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Move this thread in. The sockets and devices that it opens there stay there."""
        with Path("/proc/thread-self/ns/net").open() as home, (_NAMED / self.netns).open() as here:
            _enter(here.fileno())
            try:
                yield
            finally:
                _enter(home.fileno())

    def ip(self, *commands: str) -> None:
        """Run commands of `ip` in one batch."""
        self.run("ip", "-batch", "-", input="\n".join(commands) + "\n")

    def add_veth(self, interface: str, peer: "Namespace", peer_interface: str) -> None:
        # Not through `run`, whose private /run hides the names of the other namespaces.
        far_end = ("peer", "name", peer_interface, "netns", peer.netns)
        _ip_netns("exec", self.netns, "ip", "link", "add", interface, "type", "veth", *far_end)

    def add_rule(self, kind: str, hook: str, rule: str) -> None:
        table = f"table inet lab {{\nchain {kind}_rules {{\ntype {kind} hook {hook}\n{rule}\n}}\n}}"
        self.run("nft", "--file", "-", input=table + "\n")

    def use_resolver(self, address: str) -> None:
        (self.folder / "resolv.conf").write_text(f"nameserver {address}\n")

    def listens_on(self, port: int) -> bool:
        """Ask the kernel, because a trial connection would show up in captures."""
        sockets = self.run("ss", "--no-header", "--listening", "--tcp", f"sport = :{port}")
        return bool(sockets.stdout)

    def new_folder(self, purpose: str) -> Path:
        """Make a folder that lasts as long as the lab, and that unprivileged workers can read."""
        folder = Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=self.folder))
        folder.chmod(0o755)
        return folder

    def close_processes(self) -> None:
        for process in self._processes:
            process.kill()
        wait_until(lambda: not self._kill_strays(), f"the processes of {self.name} to end")

    def close(self) -> None:
        try:
            self.close_processes()
        finally:
            _ip_netns("delete", self.netns)

    def _kill_strays(self) -> list[int]:
        """Kill descendants that left their process group, as SSH sessions do."""
        strays = [int(pid) for pid in _ip_netns("pids", self.netns).split()]
        for pid in strays:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return strays

    def _hide_machine(self) -> None:
        # /run holds the sockets of nscd, systemd-resolved and syslog, which cross namespaces.
        run = self._mounts["/run"] = self.new_folder("run")
        resolv_conf = Path("/etc/resolv.conf").resolve()
        if resolv_conf.is_relative_to("/run"):
            mount_point = run / resolv_conf.relative_to("/run")
            mount_point.parent.mkdir(parents=True, exist_ok=True)
            mount_point.touch()
        self.use_resolver("127.0.0.1")
        (self.folder / "hosts").write_text(f"127.0.0.1 localhost {self.name}\n::1 localhost\n")
        (self.folder / "nsswitch.conf").write_text(
            "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n"
        )
        for name in ("resolv.conf", "hosts", "nsswitch.conf"):
            self._mounts[f"/etc/{name}"] = self.folder / name

    def _launcher(self, mounts: Mapping[str, Path]) -> list[str]:
        steps = [
            shlex.join(["mount", "--no-mtab", "--bind", str(source), target])
            for target, source in mounts.items()
        ]
        script = " && ".join([*steps, shlex.join(["hostname", self.name]), 'exec "$@"'])
        enter = ["ip", "netns", "exec", self.netns, "unshare", "--mount", "--uts"]
        return [*enter, "sh", "-c", script, "launcher"]


def _enter(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET):
        raise LabError(f"setns: {os.strerror(ctypes.get_errno())}")


def _inherited_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and not name.startswith("SSH_")
    }


def _ip_netns(*arguments: str) -> str:
    result = subprocess.run(
        ["ip", "netns", *arguments], capture_output=True, text=True, timeout=30, check=False
    )
    if result.returncode != 0:
        raise LabError(f"ip netns {' '.join(arguments)}: {result.stderr.strip()}")
    return result.stdout
