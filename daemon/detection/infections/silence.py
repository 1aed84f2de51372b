"""The servers that the owner has vouched for, by a rule or by a calibration.

They are left out before a device's signs are counted, so they neither raise its alert nor hide it.
"""

from collections.abc import Callable, Sequence

from nidsd.daemon.config.rules import Rule, Subject
from nidsd.daemon.detection.infections.suspect import BEACON, BOT, SHELL
from nidsd.daemon.inventory.records import Names
from nidsd.features.addresses import network_of
from nidsd.features.flow_key import FlowKey
from nidsd.models.info import QuietChannel

CLASSES = BOT, SHELL, BEACON  # one peer may get each in turn, so a word on one holds for all


class Silence:
    """A rule that names no server is left to the policy."""

    def __init__(
        self, channels: Sequence[QuietChannel], rules: Sequence[Rule], sensor: str
    ) -> None:
        self._channels = [one for one in channels if one.family in CLASSES]
        self._rules, self._sensor = [rule for rule in rules if rule.domain or rule.dest], sensor

    def covers(self, flow: FlowKey, names_of: Callable[[FlowKey, bool], Names]) -> bool:
        if any(_is_on(channel, flow) for channel in self._channels):
            return True
        if not self._rules:
            return False
        names = names_of(flow, True)
        device = [names.source.id, names.source.label] if names.source else []
        subject = Subject(
            "",
            flow.protocol,
            None if flow.is_forged else network_of(flow.client),
            network_of(flow.server),
            [flow.server_port],
            device + [str(flow.client)] * (not flow.is_forged),
            names.server_name or names.domain,
            self._sensor,
        )
        subjects = [subject._replace(attack=one) for one in CLASSES]
        return any(rule.covers(one) for rule in self._rules for one in subjects)


def _is_on(channel: QuietChannel, flow: FlowKey) -> bool:
    ends = (flow.client, channel.source), (flow.server, channel.target)
    is_between = all(network is None or host in network for host, network in ends)
    return is_between and channel.port in (None, flow.server_port)
