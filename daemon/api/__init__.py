"""nidsd as a library: capture files in, tables, alerts and leads out. See docs/library.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from nidsd.features.errors import InputError, NidsdError, UsageError

if TYPE_CHECKING:
    from nidsd._library import (
        alerts,
        iter_flows,
        iter_questions,
        leads,
        read_devices,
        read_flows,
        read_questions,
    )
    from nidsd.daemon.findings.record import Record as Alert

    __version__: str

__all__ = [
    "Alert",
    "InputError",
    "NidsdError",
    "UsageError",
    "__version__",
    "alerts",
    "iter_flows",
    "iter_questions",
    "leads",
    "read_devices",
    "read_flows",
    "read_questions",
]


if not TYPE_CHECKING:  # so that a type checker still finds a misspelt name

    def __getattr__(name: str) -> object:
        # The command line imports this package first, and must set numpy up before it loads.
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name in __all__:
            return getattr(import_module("nidsd._library"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
