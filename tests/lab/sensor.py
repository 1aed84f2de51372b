"""nidsd itself, running in a namespace of the lab."""

import re
import signal
import time

from prometheus_client.parser import text_string_to_metric_families

from tests.lab.namespace import Argument, Namespace
from tests.paths import NIDSD
from tests.running import alerts_in


class Sensor:
    """It is capturing, or waiting for its interface, by the time it is made."""

    def __init__(
        self, node: Namespace, interface: str, *options: Argument, under=(), **launch
    ) -> None:
        self.node = node
        self.process = node.start(*under, NIDSD, "--iface", interface, *options, **launch)
        self.wait_for_log("/metrics")
        self._address = re.search(r"metrics at http://(\S+)/metrics", self.process.stderr)[1]

    def wait_for(self, condition, what, timeout=30):
        self.process.wait_for(condition, what, timeout)

    def wait_for_log(self, text, times=1):
        self.wait_for(lambda: self.process.stderr.count(text) >= times, repr(text))

    def wait_for_alerts(self, count=1, timeout=30):
        self.wait_for(lambda: len(self.alerts) >= count, "an alert", timeout)
        return self.alerts

    @property
    def alerts(self):
        return alerts_in(self.process.stdout.rpartition("\n")[0])

    def get(self, path):
        return self.node.run(
            "curl", "--silent", "--max-time", 10, f"http://{self._address}{path}"
        ).stdout

    def samples(self):
        families = text_string_to_metric_families(self.get("/metrics"))
        return [sample for family in families for sample in family.samples]

    def metric(self, name, /, **labels):
        return total(self.samples(), name, **labels)

    def wait_for_metric(self, name, least, timeout=30, **labels):
        self.wait_for(lambda: self.metric(name, **labels) >= least, f"{name} {labels}", timeout)

    def reload(self):
        before = self.metric("nidsd_reloads_total")
        self.process.send_signal(signal.SIGHUP)
        self.wait_for_metric("nidsd_reloads_total", before + 1)

    def stop(self):
        """Check that the counters add up, and end it. Returns the packets seen."""

        def settled():
            time.sleep(0.4)  # for the packets on their way, those of the last scrape too
            samples = self.samples()
            kinds = "interface_packets", "packets", "packets_used", "packets_skipped"
            read, counted, used, skipped = (total(samples, f"nidsd_{kind}_total") for kind in kinds)
            return read == counted == used + skipped

        self.wait_for(settled, "its counters to add up")
        assert self.process.stop(grace=30) == 0, self.process.stderr
        summary = re.search(r"nidsd: \S+ packets? in .*", self.process.stderr)[0].replace(",", "")
        seen, *parts = re.findall(r"(\d+) (?:packet|used|skipped|dropped)", summary)
        assert int(seen) == sum(map(int, parts)), summary
        return int(seen)


def total(samples, name, /, **labels):
    """The sum of the series that have these labels. There must be one."""
    values = [
        one.value for one in samples if one.name == name and labels.items() <= one.labels.items()
    ]
    assert values, f"no series {name} {labels}"
    return sum(values)
