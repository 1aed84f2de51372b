"""Captures in memory, to be merged and repeated. real.py says what is changed in published ones."""

import gzip
import random
import re
import struct
from ipaddress import ip_address
from typing import NamedTuple

import numpy as np

from tests.bench.captures import FILE_HEADER, RECORD, records_in
from tests.traffic import START

SECOND = 1_000_000
LONGEST_SILENCE, DAY = 600 * SECOND, 86_400 * SECOND
NOISE = random.Random(1).randbytes(1 << 20)
PING = bytes(range(256)) * 256
PORT_STEP = 1009  # at each repeat; more than most captures use of a range
IPV4, IPV6 = b"\x08\x00", b"\x86\xdd"
TCP, UDP = 6, 17
PROTOCOLS = {1: "icmp", TCP: "tcp", UDP: "udp", 58: "icmp"}
HOME_IPV4 = re.compile(rb"[\x0a\x7f]|\xac[\x10-\x1f]|\xc0\xa8")
HOME_IPV6 = re.compile(rb"\xfe\x80|[\xfc\xfd]")
QUOTING_PORTS = {53, 67, 68}  # their messages hold addresses


class Recording(NamedTuple):
    """Pcap records. `places` has the start of each and the end of the last."""

    records: bytearray
    places: np.ndarray
    times: np.ndarray  # microseconds from its start
    port_places: np.ndarray  # of clients' ports
    ports: np.ndarray
    attack_packets: int = 0


class Flow:
    """What the first packet of a flow says about the rest."""

    def __init__(self, protocol, addresses, ports, is_syn, rules):
        client = ports[0] if is_syn else max(ports)
        self.client_port = client if client >= 1024 and ports[0] != ports[1] else None
        self.is_encrypted = 443 in ports
        ends = list(zip(map(ip_address, addresses), ports, strict=True))
        self.is_attack = any(
            _covers(rule, PROTOCOLS.get(protocol), *one, *other)
            for rule in rules
            for one, other in (ends, ends[::-1])
        )


def _covers(rule, *values):
    columns = "proto", "attacker", "attacker_port", "victim", "victim_port"
    pairs = zip(columns, values, strict=True)
    return all(rule[name] == "*" or str(value) in rule[name].split() for name, value in pairs)


def layers_of(frame):
    """The protocol, the place and size of the addresses, and the place of the next header."""
    if frame[12:14] == IPV4 and len(frame) >= 34:
        is_later_fragment = frame[20] & 31 or frame[21]
        return 0 if is_later_fragment else frame[23], 26, 4, 14 + 4 * (frame[14] & 15)
    return (frame[20], 22, 16, 54) if frame[12:14] == IPV6 and len(frame) >= 54 else None


def ports_of(frame, protocol, at):
    """Both ports, or zeros, and the place of the payload."""
    if protocol == TCP and len(frame) >= at + 20:
        return struct.unpack_from("!HH", frame, at), at + 4 * (frame[at + 12] >> 4)
    if protocol == UDP and len(frame) >= at + 8:
        return struct.unpack_from("!HH", frame, at), at + 8
    return (0, 0), at


def new_addresses(frames, number):
    """For each MAC address and home address, one that no other recording has."""
    seen, new, subnets = {}, {}, {}
    for frame in frames:
        seen[frame[:6]] = seen[frame[6:12]] = None
        if layers := layers_of(frame):
            _, at, size, _ = layers
            seen[frame[at : at + size]] = seen[frame[at + size : at + 2 * size]] = None
        elif len(frame) >= 42:  # ARP
            seen[frame[28:32]] = seen[frame[38:42]] = None
    for old in seen:
        if len(old) == 6 and any(old) and not old[0] & 1:
            new[old] = old[:3] + (number << 14 | len(new) % (1 << 14)).to_bytes(3)
        elif len(old) == 4 and HOME_IPV4.match(old):
            subnet = subnets.setdefault(old[:3], len(subnets) % 64)
            new[old] = b"\x0a" + (number << 6 | subnet).to_bytes(2) + old[3:]
        elif len(old) == 16 and HOME_IPV6.match(old):
            new[old] = old[:10] + number.to_bytes(2) + old[12:]
    return new


def _move(frame, layers, new):
    """The headers, with the new addresses."""
    _, at, size, end = layers
    source, target = frame[at : at + size], frame[at + size : at + 2 * size]
    head = frame[14:at] + new.get(source, source) + new.get(target, target)
    head += frame[at + 2 * size : end]
    if size == 4:
        checksum = -int.from_bytes(head[:10] + head[12:]) % 0xFFFF
        head = head[:10] + checksum.to_bytes(2) + head[12:]
    return frame[12:14] + head


def _opening(protocol, missing):
    """Of a TLS record of data, or of a QUIC packet with a short header."""
    return b"\x40" if protocol == UDP else b"\x17\3\3" + ((missing - 5) % 65_536).to_bytes(2)


def read_recording(path, number, rules):
    """`number` is under 1,024, and `rules` are the rows of labels.csv for the attacks in it."""
    packets = list(records_in(gzip.decompress(path.read_bytes())))
    new = new_addresses((frame for _, frame, _ in packets), number)
    quoted = re.compile(b"|".join(map(re.escape, sorted(new, key=len, reverse=True))) or b"(?!)")
    gaps = np.diff([time for time, *_ in packets], prepend=packets[0][0])
    times = np.cumsum(gaps.clip(0, LONGEST_SILENCE))
    times = times[times < DAY]
    records, places, port_places, client_ports, flows, attacks = bytearray(), [0], [], [], {}, 0
    for _, frame, length in packets[: len(times)]:
        head, rest, is_quoting, opening = frame[12:14], frame[14:], True, b""
        missing = max(length - len(frame), 0)
        if layers := layers_of(frame):
            protocol, at, size, end = layers
            ports, payload = ports_of(frame, protocol, end)
            addresses = frame[at : at + size], frame[at + size : at + 2 * size]
            key = protocol, frozenset(zip(addresses, ports, strict=True))
            if not (flow := flows.get(key)):
                is_syn = protocol == TCP and frame[end + 13 : end + 14] == b"\2"
                flow = flows[key] = Flow(protocol, addresses, ports, is_syn, rules)
            attacks += flow.is_attack
            if flow.client_port:
                port_places.append(
                    len(records) + RECORD.size + end + 2 * ports.index(flow.client_port)
                )
                client_ports.append(flow.client_port)
            flow.is_encrypted |= protocol == TCP and frame[payload : payload + 2] == b"\x16\3"
            if flow.is_encrypted and len(frame) == payload and length > 60:
                opening = _opening(protocol, missing)
            elif PROTOCOLS.get(protocol) == "icmp":
                opening = PING[:missing]
            head, rest = _move(frame, layers, new) + frame[end:payload], frame[payload:]
            is_quoting = not any(ports) or not QUOTING_PORTS.isdisjoint(ports)
        if is_quoting:
            rest = quoted.sub(lambda found: new[found[0]], rest)
        noise = len(records) % (len(NOISE) // 2)
        records += RECORD.pack(0, 0, len(frame) + missing, len(frame) + missing)
        records += new.get(frame[:6], frame[:6]) + new.get(frame[6:12], frame[6:12]) + head + rest
        records += (opening + NOISE[noise : noise + missing])[:missing]
        places.append(len(records))
    port_places, client_ports = (np.array(one, int) for one in (port_places, client_ports))
    return Recording(records, np.array(places), times, port_places, client_ports, attacks)


def made_up(capture):
    """A pcap's bytes as they are. Ports from 32,768 are its clients'."""
    places, times, port_places, client_ports = [0], [], [], []
    for time, frame, _ in records_in(capture):
        protocol, _, _, at = layers_of(frame) or (0, 0, 0, 0)
        ports, _ = ports_of(frame, protocol, at)
        if (port := max(ports)) >= 32_768:
            port_places.append(places[-1] + RECORD.size + at + 2 * ports.index(port))
            client_ports.append(port)
        places.append(places[-1] + RECORD.size + len(frame))
        times.append(time - START * SECOND)
    arrays = (np.array(one, int) for one in (places, times, port_places, client_ports))
    return Recording(bytearray(capture[FILE_HEADER:]), *arrays)


def write_merged(file, recordings, starts, repeat):
    """Each from its microsecond in `starts`. Each `repeat` has other ports for the clients."""
    times = [start + one.times for one, start in zip(recordings, starts, strict=True)]
    for one, its_times in zip(recordings, times, strict=True):
        seconds, fractions = divmod(its_times, SECOND)
        _at_any_byte(one.records, "<u8")[one.places[:-1]] = seconds | fractions << 32
        least, end = np.where(one.ports < 32_768, [[1024], [32_768]], [[32_768], [65_536]])
        ports = least + (one.ports - least + PORT_STEP * repeat) % (end - least)
        _at_any_byte(one.records, ">u2")[one.port_places] = ports
    order = np.argsort(np.concatenate(times), kind="stable")
    owners = np.repeat(np.arange(len(times)), [len(one) for one in times])[order]
    runs, written = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)), [0] * len(times)
    for owner, count in zip(owners[runs[:-1]].tolist(), np.diff(runs).tolist(), strict=True):
        one, first = recordings[owner], written[owner]
        written[owner] += count
        file.write(memoryview(one.records)[one.places[first] : one.places[first + count]])


def _at_any_byte(data, kind):
    """An array whose item n begins at byte n."""
    return np.ndarray(len(data) - np.dtype(kind).itemsize + 1, kind, data, strides=(1,))
