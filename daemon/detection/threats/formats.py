"""The formats of lists. Each line, or each flat JSON object, is recognised by its own shape."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any

from nidsd.daemon.detection.threats import kinds
from nidsd.daemon.detection.threats.entries import (
    OTHER_KIND,
    PRIVATE,
    Entries,
    name_in,
    packed_address,
    port_in,
)
from nidsd.daemon.detection.threats.table import is_bogon

MAX_LINE = 65_536  # letters of a line, or of a JSON object
OBJECTS_AT_ONCE = 32
# The names of columns and of JSON's keys, in lower case and without separators; the best first.
TYPED_VALUES = "iocvalue", "indicator", "ioc", "value"  # which may be a file's name or its hash
VALUES = (
    *TYPED_VALUES,
    *(
        "url",
        "cidr",
        "dstip",
        "ipaddress",
        "ip",
        "address",
        "network",
        "domain",
        "hostname",
        "host",
    ),
)
PORTS, TYPES = ("dstport", "port"), ("ioctype", "indicatortype", "type")
LABELS = "malwareprintable", "malware", "threat", "sblid"
ADBLOCK_OPTIONS = {"", "all", "doc", "document", "important"}  # the others narrow a rule
# By whether a rule is an exception: the kind for its name, and that for the subdomains.
NAME_KINDS = (kinds.NAME, kinds.SUBDOMAINS), (kinds.ALLOWED_NAME, kinds.ALLOWED_SUBDOMAINS)

_SERVER_TYPE = re.compile(r"(intel::)?(ip|addr|subnet|cidr|net|domain|host|fqdn|ur[il])|$", re.I)
_END = re.compile(r"#\s*(END \d+ entries|Number of entries: \d+)|; EOF")
_TITLE_OF_THOSE_WITH_ENDS = re.compile(r"abuse\.ch|ThreatFox|Spamhaus")
_COMMENT = re.compile(r"\s(#|;|//).*|(?<!#)#(?![#@?$%]).*")  # Adblock's `site##part` is none
_ADBLOCK = re.compile(r"(@@)?\|\|([^/^*$|]+)\^\|?(?:\$(.*))?")
_RPZ = re.compile(r"(\S+)\s+(?:\d+\s+)?(?:IN\s+)?(CNAME|A|AAAA)\s+(\S+)", re.I)
_ZONE = re.compile(r"\$(TTL|ORIGIN)\b|(\S+\s+){0,3}(SOA|NS)\s|[\d\s()]++[smhdw]?\s*+(;.*|\))?$")
_SEPARATORS = re.compile(r"[\s,;]+")
_TIME = re.compile(r"\d{4}-\d\d-\d\d")
_HASH = re.compile(r"[0-9a-fA-F]{32,128}")
_JSON = re.compile(r'\s*(\{|\[\s*([\[{\]"]|$))')
_UP_TO_A_BRACE = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"|[^{}"]++)*+([{}])')


class FormatError(Exception):
    """The text is no list, or not a whole one."""


class Reader:
    """One list's text on its way into `entries`."""

    def __init__(self, entries: Entries, pause: Callable[[], None]) -> None:
        """`pause` is called among the objects of a long line of JSON."""
        self.understood = self.unclear = 0  # lines or objects
        self.first_unclear = ""
        self.expects_end = self.has_end = False  # the last line by which some publishers close it
        self.needs_end = False  # every export of its kind has that line
        self._entries, self._pause, self._number = entries, pause, 0
        self._columns: list[str] = []
        self._delimiter, self._is_zone = ",", False

    def read(self, lines: Iterable[str]) -> None:
        """Each of the lines has its end, unless it is the last or is longer than MAX_LINE."""
        lines = iter(lines)
        for self._number, line in enumerate(lines, 1):
            if not (text := line.strip().lstrip("\ufeff")):
                continue
            if "\0" in text:
                raise FormatError("it has zero bytes; it is half-written, or is not UTF-8 text")
            if not self.understood and text[0] == "<":
                raise FormatError("it is a web page, perhaps an error from the download")
            if not self.understood and _JSON.match(text):
                return self._read_json(line, lines)
            if len(line) >= MAX_LINE:
                raise FormatError(f"line {self._number:,} is longer than {MAX_LINE:,} letters")
            if text[0] in "#;!" or text.startswith(("//", "[Adblock", '"#')):
                self._read_comment(text)
            elif self._read_line(line if self._columns else text):
                self.understood += 1
            elif not (self._read_header(text) or self._is_filler(text)):
                if (self.understood or self._columns) and not line.endswith("\n"):
                    raise FormatError(f"it is cut short, in line {self._number:,}: {text[:60]!r}")
                self._note_unclear(text)

    def _note_unclear(self, text: str) -> None:
        self.first_unclear = self.first_unclear or f"line {self._number:,}: {text[:60]!r}"
        self.unclear += 1

    def _is_filler(self, text: str) -> bool:
        """A spreadsheet's empty row or hint, or the head of a DNS zone."""
        if _ZONE.match(text) and (self._is_zone or not text[0].isdigit()):
            self._is_zone = True
            return True
        return not text.strip(',;"\t ') or text.startswith("sep=")

    def _read_comment(self, text: str) -> None:
        self.has_end |= bool(_END.match(text))
        if not self.understood:
            self.expects_end |= bool(_TITLE_OF_THOSE_WITH_ENDS.search(text))
            self.needs_end |= "Feodo Tracker" in text or "ThreatFox IOCs: recent" in text
            if not text.startswith("#types"):
                self._read_header(text.removeprefix("#fields").lstrip("# \t"), least=3)

    def _read_header(self, text: str, least: int = 1) -> bool:
        """Of a table. A comment must have `least` columns, none of them a phrase."""
        delimiter = max(",;\t|", key=text.count)
        cells = _cells(text, delimiter)
        columns = [_key(cell) for cell in cells]
        is_prose = least > 1 and any(" " in cell for cell in cells)
        least = 2 if columns[:2] == ["indicator", "indicatortype"] else least  # Zeek's
        if len(columns) < least or is_prose or not set(columns) & set(VALUES):
            return False
        if len(columns) > 1:
            self._columns, self._delimiter = columns, delimiter
        return True

    def _read_line(self, text: str) -> bool:
        if self._columns:
            cells = _cells(text, self._delimiter)
            if len(cells) > 1 or text.lstrip().startswith('"'):
                is_whole = text.endswith("\n") or len(cells) >= len(self._columns)
                return is_whole and self._read_record(dict(zip(self._columns, cells, strict=False)))
            text = text.strip()  # lists may have been joined
        if text.startswith(("||", "@@")):
            return self._read_adblock(text)
        if text[0] == '"' or _TIME.match(text):
            return self._read_row(_cells(text, max(",;\t", key=text.count)))
        if "://" in text and "://" in (first := text.split()[0]):
            return self._entries.add(first)
        if "#" in text or ";" in text or "//" in text:
            text = _COMMENT.sub("", text)
        words = _SEPARATORS.split(text.rstrip(",; \t"))
        if self._entries.add(words[0]) if len(words) == 1 else self._read_words(words, text):
            return True
        is_path_or_hash = text.startswith("/") or _HASH.fullmatch(words[0])
        return bool(is_path_or_hash) and self._entries.leave_out(OTHER_KIND)

    def _read_words(self, words: list[str], text: str) -> bool:
        first, second = words[:2]
        packed = packed_address(first.partition("%")[0])
        if packed and is_bogon(packed):
            return self._read_hosts(words[1:])
        if rule := _RPZ.fullmatch(text):
            return self._read_zone_rule(rule[1], rule[3])
        # It may be a range, a hosts file that leads to a public server, or a port.
        is_ambiguous = packed_address(second) or name_in(second)
        if is_ambiguous or (port_in(second) and not text[len(first)].isspace()):
            return False
        is_prose = text[len(first)] == " " and not packed and "/" not in first and ":" not in first
        return not is_prose and self._entries.add(first)

    def _read_hosts(self, names: list[str]) -> bool:
        """Its names without a dot are the machine's own, such as `localhost`."""
        for name in names:
            if "." not in name or packed_address(name):
                self._entries.leave_out(PRIVATE)
            elif not self._entries.add_name(name):
                return False
        return True

    def _read_adblock(self, text: str) -> bool:
        rule = _ADBLOCK.fullmatch(text)
        if not rule or not set((rule[3] or "").split(",")) <= ADBLOCK_OPTIONS:
            return self._entries.leave_out(OTHER_KIND)
        if packed_address(rule[2]):
            return self._entries.leave_out(OTHER_KIND) if rule[1] else self._entries.add(rule[2])
        return all(self._entries.add_name(rule[2], one) for one in NAME_KINDS[bool(rule[1])])

    def _read_zone_rule(self, owner: str, target: str) -> bool:
        name, is_wildcard = owner.removeprefix("*."), owner.startswith("*.")
        if ".rpz-" in name:
            return self._entries.leave_out(OTHER_KIND)
        is_allowed = target.lower() == "rpz-passthru."
        return self._entries.add_name(name, NAME_KINDS[is_allowed][is_wildcard])

    def _read_row(self, cells: list[str]) -> bool:
        """Of a table without a header. In abuse.ch's, only times and numbers precede the entry."""
        for at, cell in enumerate(cells[:3]):
            if _HASH.fullmatch(cell):
                return self._entries.leave_out(OTHER_KIND)
            if not (cell.isdecimal() or _TIME.match(cell)):
                following = cells[at + 1] if at + 1 < len(cells) else ""
                return self._entries.add(cell, port=port_in(following) or kinds.EVERY_PORT)
        return False

    def _read_record(self, record: Mapping[str, str]) -> bool:
        value, kind, port = _first(record, VALUES), _first(record, TYPES), _first(record, PORTS)
        if not value or value.lower().replace("_", "") in VALUES:  # the header may be repeated
            return False
        is_other = not _SERVER_TYPE.match(kind) and _first(record, TYPED_VALUES)
        if (
            is_other
            or _HASH.fullmatch(value)
            or record.get("toids", "1").lower() not in ("1", "true")
        ):
            return self._entries.leave_out(OTHER_KIND)
        if kind == "domain|ip":  # the address may serve many others
            value = value.partition("|")[0]
        if port and not port_in(port) and port != "0":
            return False
        return self._entries.add(value, _first(record, LABELS), port_in(port) or kinds.EVERY_PORT)

    def _read_json(self, text: str, lines: Iterable[str]) -> None:
        """Whatever objects have no others in them, in JSON lines or in one document."""
        is_array, depth, is_innermost = text.lstrip()[0] == "[", 0, False
        for line in chain([""], lines):
            self._number += bool(line)
            text, at = text + line, 0
            if "}" in line or "{" in line or not line:
                while part := _UP_TO_A_BRACE.match(text, at):
                    if part[1] == "}" and is_innermost:
                        self._read_object("{" + part[0])
                        if not (self.understood + self.unclear) % OBJECTS_AT_ONCE:
                            self._pause()
                    at, is_innermost = part.end(), part[1] == "{"
                    depth += 1 if is_innermost else -1
            if len(text := text[at:]) > MAX_LINE:
                raise FormatError(f"it has JSON of over {MAX_LINE:,} letters that is no entry")
        if depth or (is_array and not text.rstrip().endswith("]")):
            raise FormatError("its JSON is cut short")

    def _read_object(self, text: str) -> None:
        try:
            fields: dict[str, Any] = json.loads(text)
        except (ValueError, RecursionError):
            return self._note_unclear(text)
        record = {_key(key): str(value) for key, value in fields.items() if value is not None}
        if "sblid" in record:
            self.expects_end = self.needs_end = True
        if record.get("type") == "metadata":
            self.has_end = True
        elif self._read_record(record):
            self.understood += 1
        else:
            self._note_unclear(text)


def _cells(text: str, delimiter: str) -> list[str]:
    """No cells, if a quotation is not closed."""
    if '"' not in text:
        return [cell.strip() for cell in text.split(delimiter)]
    if text.count('"') % 2 and '\\"' not in text and delimiter != "\t":
        return []
    (cells,) = csv.reader([text], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip().strip('"') for cell in cells]  # a spreadsheet doubles ThreatFox's quotes


@lru_cache(256)
def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name[:64].lower())


def _first(record: Mapping[str, str], keys: Iterable[str]) -> str:
    for key in keys:
        if value := record.get(key):
            return value
    return ""
