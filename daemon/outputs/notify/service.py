"""One Apprise URL. It holds secrets, so nothing here ever shows it, or an error that might."""

import hashlib
import logging
import re
from contextlib import suppress

import apprise

from nidsd.features.errors import UsageError

LIBRARIES = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")
KINDS = {1: apprise.NotifyType.FAILURE, 2: apprise.NotifyType.WARNING}


class Service:
    """A way to reach a person. `name` is its place in the settings, and its scheme."""

    def __init__(self, url: str, number: int) -> None:
        for library in map(logging.getLogger, LIBRARIES):
            library.handlers, library.propagate = [logging.NullHandler()], False
        self._apprise, is_known = apprise.Apprise(), False
        with suppress(Exception):
            is_known = self._apprise.add(url)
        scheme = re.match(r"[a-z0-9]{2,12}(?=://)", url)
        self.name = f"{number}:{scheme[0]}" if scheme else str(number)
        self.key = hashlib.sha256(url.encode(errors="replace")).hexdigest()[:8]
        if not is_known:
            advice = "see https://github.com/caronc/apprise/wiki"
            raise UsageError(f"notify {self.name}: Apprise cannot use this URL; {advice}")

    def send(self, title: str, body: str, severity: int = 3) -> bool:
        """It blocks for some seconds."""
        kind, text = KINDS.get(severity, apprise.NotifyType.INFO), apprise.NotifyFormat.TEXT
        with suppress(Exception):
            return bool(self._apprise.notify(body, title, kind, body_format=text))
        return False
