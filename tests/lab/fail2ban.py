"""Debian's fail2ban with nidsd's jail, in a namespace, with its own socket, database and log."""

import shutil
from pathlib import Path

from tests.lab.namespace import Namespace
from tests.lab.serving import write_lines
from tests.paths import ROOT


class Fail2ban:
    """The jail is turned on as an operator does it, and is running by the time this is made."""

    def __init__(self, node: Namespace, alerts: Path, *settings: str) -> None:
        self._node, self._folder = node, node.new_folder("fail2ban")
        shutil.copytree(
            "/etc/fail2ban",
            self._folder,
            ignore=shutil.ignore_patterns("jail.d", "fail2ban.d", "*.local"),
            dirs_exist_ok=True,
        )
        shutil.copytree(ROOT / "deploy/fail2ban", self._folder, dirs_exist_ok=True)
        own = (f"{key} = {self._folder / key}" for key in ("socket", "pidfile", "dbfile"))
        write_lines(self._folder / "fail2ban.local", "[Definition]", "logtarget = STDERR", *own)
        jail = "[nidsd]", "enabled = true", f"logpath = {alerts}", *settings
        write_lines(self._folder / "jail.d/nidsd.local", *jail)
        self.process = node.start("fail2ban-server", "-c", self._folder, "-f", "start")
        self.wait_for_log("Jail 'nidsd' started")

    def wait_for_log(self, text: str, timeout: float = 60) -> None:
        self.process.wait_for(lambda: text in self.process.stderr, repr(text), timeout)

    def ask(self, *command: str) -> str:
        return self._node.run("fail2ban-client", "-c", self._folder, *command).stdout
