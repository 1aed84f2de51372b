"""Interface names, which packets carry as small numbers."""

MAX_NAMES = 4096
MAX_NAME_LENGTH = 256
UNNAMED = "pcap"


class InterfaceNames:
    """The numbering of interface names, at most MAX_NAMES."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._numbers: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._names)

    def name_of(self, number: int) -> str:
        return self._names[number]

    def number_of(self, name: str, otherwise: str = UNNAMED) -> int:
        """Past the bound, a new name gives way to `otherwise`."""
        name = name[:MAX_NAME_LENGTH] or UNNAMED
        if name not in self._numbers and len(self._names) >= MAX_NAMES:
            name = otherwise
        if name not in self._numbers:
            self._numbers[name] = len(self._names)
            self._names.append(name)
        return self._numbers[name]
