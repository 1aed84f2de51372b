"""Interface names, which packets carry as small numbers.

In a replay, each file's interfaces get further numbers of their own, so a flow also tells its file.
"""

MAX_NAMES = 4096
MAX_NAME_LENGTH = 256
UNNAMED = "pcap"
FILE_NUMBERS = range(2 * MAX_NAMES, 0xFFFF)  # above any name's, and below MIXED_IN


class InterfaceNames:
    """The numbering of interface names, at most MAX_NAMES."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._in_files: dict[int, tuple[str, int]] = {}  # the file, and the name's number
        self._file_numbers: dict[tuple[str, int], int] = {}

    def __len__(self) -> int:
        return len(self._names)

    def name_of(self, number: int) -> str:
        return self._names[self._in_files[number][1] if number in self._in_files else number]

    def file_of(self, number: int) -> str | None:
        return self._in_files[number][0] if number in self._in_files else None

    def number_of(self, name: str, otherwise: str = UNNAMED) -> int:
        """Past the bound, a new name gives way to `otherwise`."""
        name = name[:MAX_NAME_LENGTH] or UNNAMED
        if name not in self._numbers and len(self._names) >= MAX_NAMES:
            name = otherwise
        if name not in self._numbers:
            self._numbers[name] = len(self._names)
            self._names.append(name)
        return self._numbers[name]

    def number_in(self, file: str, number: int) -> int:
        """A file's own for a name's number. Once they run out, the name's, which tells no file."""
        key = file, number
        if key not in self._file_numbers and len(self._file_numbers) < len(FILE_NUMBERS):
            own = FILE_NUMBERS[len(self._file_numbers)]
            self._in_files[own], self._file_numbers[key] = key, own
        return self._file_numbers.get(key, number)
