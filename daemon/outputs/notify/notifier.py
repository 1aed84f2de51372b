"""Gives alerts to the outbox of each service."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.events import Event
from nidsd.daemon.outputs.notify.messages import Notice, notice_of, wordings
from nidsd.daemon.outputs.notify.outbox import Outbox
from nidsd.daemon.outputs.notify.service import Service
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import NotifyStats


def services_of(config: Config) -> list[Service]:
    return [Service(url, number) for number, url in enumerate(dict.fromkeys(config.notify), 1)]


class Notifier(Sink):
    """The outboxes. Making it checks the URLs, and sends nothing."""

    def __init__(self, config: Config) -> None:
        word = partial(wordings, sensor=config.sensor_name, can_mute=bool(config.state))
        self.severity = config.notify_severity  # the least grave that is sent
        self._outboxes = {
            service.name: Outbox(
                service,
                word,
                Path(config.state, f"outbox-{service.key}.json") if config.state else None,
            )
            for service in services_of(config)
        }

    def start(self) -> None:
        for outbox in self._outboxes.values():
            outbox.start()

    def write_event(self, event: Event) -> None:
        is_news = (event.state == "start" or event.withheld) and not event.finding.is_lead
        if is_news and event.finding.severity <= self.severity:
            self.put([notice_of(event.record)])

    def put(self, notices: Sequence[Notice]) -> None:
        for outbox in self._outboxes.values():
            outbox.put(notices)

    @property
    def is_saved(self) -> bool:
        """Whether a crash would lose none of the notices so far."""
        return all(outbox.is_saved for outbox in self._outboxes.values())

    def stats(self) -> dict[str, NotifyStats]:
        return {name: outbox.stats() for name, outbox in self._outboxes.items()}

    def close(self) -> None:
        for outbox in self._outboxes.values():
            outbox.begin_closing()
        for outbox in self._outboxes.values():
            outbox.close()
