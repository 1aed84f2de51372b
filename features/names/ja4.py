"""The JA4 fingerprint of a TLS or QUIC client, by FoxIO's specification (BSD 3-Clause)."""

from array import array
from collections.abc import Iterable
from hashlib import sha256

VERSIONS = {0x0304: "13", 0x0303: "12", 0x0302: "11", 0x0301: "10", 0x0300: "s3", 0x0002: "s2"}
SERVER_NAME, ALPN = 0, 16
MOST_COUNTED, HASH_DIGITS = 99, 12


def ja4_of(offer: bytes) -> str:
    """`offer` is an Offer of tls.pxd, up to its last code."""
    is_quic, version, protocol, cipher_count, start, end, _, *codes = array("H", offer)
    ciphers, algorithms = codes[:cipher_count], codes[start:end]
    del codes[start:end]
    extensions = codes[cipher_count:]
    ends = protocol.to_bytes(2)
    summary = (
        "q" if is_quic else "t",
        VERSIONS.get(version, "00"),
        "d" if SERVER_NAME in extensions else "i",
        *(f"{min(len(some), MOST_COUNTED):02}" for some in (ciphers, extensions)),
        ends.decode() if ends.isalnum() else ends.hex()[::3],
    )
    hashed = _listed(sorted(code for code in extensions if code not in (SERVER_NAME, ALPN)))
    hashed += f"_{_listed(algorithms)}" if algorithms else ""
    return f"{''.join(summary)}_{_digest(_listed(sorted(ciphers)))}_{_digest(hashed)}"


def _listed(codes: Iterable[int]) -> str:
    return ",".join(f"{code:04x}" for code in codes)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:HASH_DIGITS] if text else "0" * HASH_DIGITS
