"""The limit on how fast a source can churn a detector's open findings."""

from collections.abc import Hashable

from nidsd.daemon.detection.detector import Detector


def has_room(detector: Detector, key: Hashable, share: int) -> bool:
    """For a finding under this key, of a source that has this share of the inventory's tables."""
    findings, inventory = detector.share, detector.inventory
    is_free = key in findings.open or len(findings.open) < findings.capacity
    return is_free or inventory.servers.shares.may_displace(share, inventory.now)
