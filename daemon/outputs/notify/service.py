"""One Apprise URL. It holds secrets, so nothing here ever shows it, or an error that might."""

import hashlib
import re
from contextlib import suppress

import apprise
from apprise.conversion import convert_between

from nidsd.daemon.outputs.notify.outcome import Outcome, Result, Trace, divert_logs
from nidsd.features.errors import UsageError

KINDS = {1: apprise.NotifyType.FAILURE, 2: apprise.NotifyType.WARNING}
TEXT = apprise.NotifyFormat.TEXT
ANSWER_SECONDS = 30  # unless the URL has `rto`. Apprise's own 4 s make a slow success a failure.
TITLE_MARKUP = 16  # bytes, around a title that is put into the body


class Service:
    """A way to reach a person. `name` is its place in the settings, and its scheme."""

    def __init__(self, url: str, number: int) -> None:
        divert_logs()
        self._apprise, is_known = apprise.Apprise(), False
        with suppress(Exception):
            is_known = self._apprise.add(url)
        scheme = re.match(r"[a-z0-9]{2,12}(?=://)", url)
        self.name = f"{number}:{scheme[0]}" if scheme else str(number)
        self.key = hashlib.sha256(url.encode(errors="replace")).hexdigest()[:8]
        if not is_known:
            advice = "see https://github.com/caronc/apprise/wiki"
            raise UsageError(f"notify {self.name}: Apprise cannot use this URL; {advice}")
        self._plugins = list(self._apprise)
        for plugin in self._plugins:
            if not re.search("[?&]rto=", url):
                plugin.socket_read_timeout = ANSWER_SECONDS
            if plugin.overflow_mode == apprise.OverflowMode.UPSTREAM:
                plugin.overflow_mode = apprise.OverflowMode.TRUNCATE

    def fits(self, title: str, body: str) -> bool:
        """Whether the body would arrive whole. Apprise cuts a title that is too long."""
        return all(_fits(plugin, title, body) for plugin in self._plugins)

    def send(self, title: str, body: str, severity: int = 3) -> Outcome:
        """It blocks for some seconds."""
        kind = KINDS.get(severity, apprise.NotifyType.INFO)
        trace = Trace(recipients=sum(map(len, self._plugins)))
        with trace.recording(), suppress(Exception):
            if self._apprise.notify(body, title, kind, body_format=TEXT):
                return Outcome(Result.SENT)
        return trace.failure()


def _fits(plugin: apprise.NotifyBase, title: str, body: str) -> bool:
    """It counts bytes, since some services do, and counts the markup that Apprise adds."""
    has_title = plugin.title_maxlen > 0
    if 0 < plugin.body_max_line_count < body.count("\n") + 1 + (not has_title):
        return False
    text, room = body, plugin.body_maxlen
    if not has_title or plugin.overflow_amalgamate_title:
        text, room = title + body, room - TITLE_MARKUP
    marked_up = convert_between(TEXT, plugin.resolve_format(TEXT), text)  # type: ignore[no-untyped-call]
    return bool(len(marked_up.encode(errors="replace")) <= room)
