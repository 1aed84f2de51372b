"""`nidsd console` in a namespace of the lab, and a reader that keeps asking for its pages."""

import re
import threading
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from tests.lab.namespace import Namespace
from tests.lab.serving import serve
from tests.paths import NIDSD

PORT = 9789
PAGES = "/", "/incidents", "/leads", "/devices", "/mutes"
PAUSE_SECONDS = 0.2


class PolledConsole:
    def __init__(self, node: Namespace, state: Path) -> None:
        self.pages = 0
        self._node = node
        self._process = serve(node, PORT, NIDSD, "console", "--state", state)
        self._headers = {"Authorization": f"Bearer {(state / 'console-token').read_text().strip()}"}
        self._failures: list[str] = []
        self._asking, self._is_done = threading.Lock(), threading.Event()
        self._reader = threading.Thread(target=self._poll, daemon=True)
        self._reader.start()

    def usage(self) -> tuple[int, int]:
        """Its resident bytes and its descriptors, between two requests."""
        folder = Path("/proc", str(self._process.pid))
        with self._asking:
            self._is_done.wait(PAUSE_SECONDS)  # for it to close the last connection
            resident = re.search(r"VmRSS:\s+(\d+)", (folder / "status").read_text())
            return 1024 * int(resident[1]), len(list((folder / "fd").iterdir()))

    def stop(self) -> None:
        """Check that it served every page, and end it."""
        assert self._reader.is_alive(), "the reader has died"
        self._is_done.set()
        self._reader.join()
        assert self.pages
        assert not self._failures, self._failures[:10]
        assert self._process.stop() == 0, self._process.stderr

    def _poll(self) -> None:
        with self._node.entered():
            while not self._is_done.wait(PAUSE_SECONDS):
                with self._asking:
                    self._ask(PAGES[self.pages % len(PAGES)])
                self.pages += 1

    def _ask(self, page: str) -> None:
        with closing(HTTPConnection("127.0.0.1", PORT, timeout=30)) as connection:
            connection.request("GET", page, headers=self._headers)
            answer = connection.getresponse()
            answer.read()
        if answer.status != 200:
            self._failures.append(f"{page}: {answer.status}")
