"""Prometheus, Alertmanager and a mail sink with the shipped files, on a namespace's loopback."""

import re
import shutil
import sys

from tests.deploy import mail_sink
from tests.paths import ROOT

SHIPPED = ROOT / "deploy/prometheus"
NEEDS = ("prometheus", "prometheus-alertmanager", "hping3")


def shorten_timers(folder):
    """Those of some seconds become one. Longer ones stay, and so do the rules' own ranges."""
    for path in folder.glob("*.yml"):
        path.write_text(re.sub(r"(interval|group_wait): \d+s\b", r"\1: 1s", path.read_text()))


class Alerting:
    """It has scraped nidsd and found Alertmanager by the time it is made."""

    def __init__(self, node, *, real_timers=False):
        self.node, self._folder = node, node.new_folder("alerting")
        shutil.copytree(SHIPPED, self._folder, dirs_exist_ok=True)
        if not real_timers:
            shorten_timers(self._folder)
        self._sink = node.start(sys.executable, mail_sink.__file__)
        self._start("prometheus-alertmanager", "alertmanager.yml", "--storage.path")
        server = self._start("prometheus", "scrape.yml", "--storage.tsdb.path")
        server.wait_for(lambda: '"health":"up"' in self._ask("targets"), "a scrape", 90)
        server.wait_for(lambda: ":9093" in self._ask("alertmanagers"), "Alertmanager", 90)

    @property
    def subjects(self):
        return self._sink.stdout.splitlines()

    def wait_for_mails(self, count):
        self._sink.wait_for(lambda: len(self.subjects) >= count, f"mail {count}", 90)

    def _start(self, program, config, storage):
        defaults = (self._folder / "default" / program).read_text()
        arguments = re.search('^ARGS="(.*)"', defaults, re.MULTILINE)[1].split()
        files = f"--config.file={self._folder / config}", f"{storage}={self._folder / program}"
        return self.node.start(program, *arguments, *files)

    def _ask(self, what):
        url = f"http://127.0.0.1:9090/api/v1/{what}"
        return self.node.run("curl", "--silent", url, check=False).stdout


def flood(node, target, count=6000):
    """SYNs at up to 2,000 a second. Loopback is not among the home networks, so it is outside."""
    options = "-n", "-q", "-S", "-p", 80, "-i", "u500", "-c", count, "-a", "127.0.0.66"
    return node.start("hping3", *options, target, time_limit=60)
