"""What the pipeline asks of an output."""

from typing import Any

from nidsd.daemon.findings.events import Event
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs


class Sink:
    """A reader of the pipeline's events and flows. A subclass overrides what it wants.

    Calls come one at a time, but not always on one thread. Live, they must not wait.
    """

    @property
    def needs(self) -> Needs:
        return Needs.NOTHING

    def follow(self, inventory: Any) -> None:
        """Called with each inventory while it is empty. It may be read during the other calls."""

    def write_event(self, event: Event) -> None:
        pass

    def write_flows(self, batch: FlowBatch) -> None:
        """Called with every batch, after the detectors."""

    def flush(self) -> None:
        """Called once every flow and incident has ended."""
