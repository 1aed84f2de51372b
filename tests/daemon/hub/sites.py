"""What a made-up site would publish, and a hub's state that takes it with no server between."""

import json
import tempfile
from functools import cache
from pathlib import Path

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.config.schema import Config
from nidsd.daemon.hub import validation
from nidsd.daemon.hub.batch import Delivery
from nidsd.daemon.hub.store import Store
from nidsd.daemon.outputs.publish.publisher import payload_of
from nidsd.daemon.state.access import opened
from nidsd.daemon.state.spool import Entry
from tests.daemon.console.running import replay_household
from tests.household import NAS
from tests.messages import HOUR
from tests.traffic import scan

OUTSIDER = "198.51.100.9"


@cache
def _payloads():
    with tempfile.TemporaryDirectory() as folder:
        state = replay_household(Path(folder, "state"), scan(5 * HOUR, OUTSIDER, NAS))
        with opened(state) as rows:
            ids = rows.execute("SELECT 0, id FROM findings UNION SELECT 1, id FROM devices")
            return [payload_of(rows, Entry(100, *row)) for row in ids.fetchall()]


def household():
    """Its messages, as dictionaries."""
    return list(map(json.loads, _payloads()))


def finding(attack, source=""):
    return next(
        one
        for one in household()
        if one["type"] == "finding"
        and one["record"]["nidsd"]["class"] == attack
        and source in ("", one["record"]["src_ip"])
    )


def device(name):
    return next(one for one in household() if one.get("name") == name)


class Direct:
    def __init__(self, state, **settings):
        self.state = state
        config = Config(state=str(state), notify=["json://127.0.0.1:9"], **settings)
        self.store = Store(config, wall_clock())
        self.store.note_health(wall_clock(), "")

    def take(self, sensor, *messages, now=None):
        """What came of them, if it is the same for all."""
        now, results, deliveries = now or wall_clock(), set(), []
        for payload in (json.dumps(message).encode() for message in messages):
            if isinstance(valid := validation.read(f"nidsd.{sensor}", payload), str):
                results.add(valid)
            else:
                deliveries.append(Delivery(*valid, len(payload), now))
        (result,) = results | set(self.store.write(deliveries, now))
        return result

    def rows(self, statement):
        return self.store.database.connection.execute(statement).fetchall()

    def untold(self):
        ids = [one.id for one in self.store.untold(-1)]
        self.store.mark_told(ids)
        return ids
