"""The detectors of a device that has been taken over. They follow the inventory."""
