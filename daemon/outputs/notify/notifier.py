"""Gives alerts to the outbox of each service, and has the digest made."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.events import Event
from nidsd.daemon.outputs.notify.digest import Digest, Glance
from nidsd.daemon.outputs.notify.messages import Notice, Offers, is_sent, notice_of, wordings
from nidsd.daemon.outputs.notify.outbox import Outbox
from nidsd.daemon.outputs.notify.service import Service
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import NotifyStats, Stats


def services_of(config: Config) -> list[Service]:
    return [Service(url, number) for number, url in enumerate(dict.fromkeys(config.notify), 1)]


class Notifier(Sink):
    """The outboxes. Making it checks the URLs, and sends nothing."""

    def __init__(self, config: Config) -> None:
        offers = Offers(bool(config.state), config.console_url)
        word = partial(wordings, sensor=config.sensor_name, offers=offers)
        self.config = config  # which says what is sent
        self.digest = Digest(config, self.put)
        self._has_digest = (
            config.digest != "off" and config.notify and (config.iface or config.is_hub)
        )
        self._outboxes = {
            service.name: Outbox(
                service,
                word,
                Path(config.state, f"outbox-{service.key}.json") if config.state else None,
            )
            for service in services_of(config)
        }

    def start(self) -> None:
        if self._has_digest:
            self.digest.start()
        for outbox in self._outboxes.values():
            outbox.start()

    def write_event(self, event: Event) -> None:
        finding = event.finding
        is_news = event.state == "start" or event.withheld
        if is_news and is_sent(self.config, finding.attack, finding.is_lead, finding.severity):
            self.put([notice_of(event.record)])

    def note_health(self, problems: Sequence[str], stats: Stats) -> None:
        incidents = Counter[str]()
        for (attack, _), count in stats.alerts.raised.items():
            incidents[attack] += count
        self.digest.glance = Glance(problems, incidents, stats.alerts.leads)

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
        self.digest.close()
        for outbox in self._outboxes.values():
            outbox.begin_closing()
        for outbox in self._outboxes.values():
            outbox.close()
