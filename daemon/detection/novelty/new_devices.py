"""Finds a device that joins the network after the learning time."""

from functools import partial

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.findings.classes import NEW_DEVICE
from nidsd.daemon.findings.detection import Details
from nidsd.daemon.inventory.listener import Device
from nidsd.daemon.inventory.vendors import LOCAL_BIT, vendor_of
from nidsd.features.addresses import mac_text
from nidsd.features.flow_key import FlowKey
from nidsd.features.units import SECOND

GATHERING = 10 * SECOND  # in which it announces its name
MAX_WAITING = 256  # more at once are forged, and the cap on leads would withhold them
RANK, RANK_OF_NAMELESS_PHONE = 0.5, 0.3
DOUBT = "a guest's device, or one that has just been bought, looks like this too"
PHONE_DOUBT = "its MAC is random and it gives no name, so it may be a known phone with a new MAC"


class NewDevices(Detector):
    """The detector of `new_device`."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__(config, seed)
        self._waiting: dict[Device, tuple[FlowKey, int]] = {}

    def on_new_device(self, device: Device, flow: FlowKey) -> None:
        # Behind a router, a host takes a new IPv6 address each day, and each is a device.
        is_lasting = device.mac or flow.client.version == 4
        if is_lasting and device not in self._waiting and len(self._waiting) < MAX_WAITING:
            self._waiting[device] = flow, self.inventory.now
            self.tracker.at(
                self.share, self.inventory.now + GATHERING, partial(self._judge, device)
            )

    def catch_up(self, now: int) -> None:
        for device in list(self._waiting):
            self._judge(device, now)

    def _judge(self, device: Device, now: int) -> None:
        flow, since = self._waiting.pop(device, (None, 0))
        is_new, device.is_new = device.is_new and not device.is_gone, False
        if not (flow and is_new) or self._has_changed_mac(device):
            return
        address = min(device.addresses, key=lambda one: one.version, default=flow.client)
        flow, mac = flow._replace(client=address, server=address), mac_text(device.mac)
        facts = [
            "it took its first lease" if device.has_lease else "it was first seen without a lease",
            *[f"it calls itself {device.name}"] * bool(device.name),
            *[f"its MAC is {mac}"] * bool(device.mac),
            *[f"it is made by {vendor_of(mac)}"] * bool(device.mac and vendor_of(mac)),
        ]
        is_doubtful = device.mac & LOCAL_BIT and not device.name
        doubt, rank = (PHONE_DOUBT, RANK_OF_NAMELESS_PHONE) if is_doubtful else (DOUBT, RANK)
        evidence = evidence_of(
            flow, Details(NEW_DEVICE, "; ".join(facts), doubt, rank), (since, since)
        )
        self.open(Behaviour(device, NEW_DEVICE, lambda: evidence, quiet=0))

    def _has_changed_mac(self, device: Device) -> bool:
        """Whether an older device of its name has fallen silent, and both have random MACs."""
        return bool(device.mac & LOCAL_BIT and device.name) and any(
            other.name == device.name and other.mac & LOCAL_BIT and other is not device
            for other in self.inventory.devices.by_id.values()
            if other.last_seen <= device.first_seen
        )
