"""A QUIC client's Initial packets. The keys are derived here by other means than nidsd's."""

import hmac

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

V1, V2 = 1, 0x6B3343CF
SALTS = {
    V1: "38762cf7f55934b34d179ae6a4c80cadccbb7f0a",
    V2: "0dede3def700a6db819381be6e269dcbf9bd2ed9",
}
FIRST_ID = bytes.fromhex("8394c8f03e515708")  # of the RFCs' examples
PING, ACK, ACK_WITH_ECN = b"\1", b"\2\5\0\1\0\1\0", b"\3\0\x40\x10\0\0\1\0\0"


def keys_of(first_id, version, side="client"):
    def expand(secret, label, size):
        info = size.to_bytes(2) + bytes([6 + len(label)]) + f"tls13 {label}\0\1".encode()
        return hmac.digest(secret, info, "sha256")[:size]

    root = hmac.digest(bytes.fromhex(SALTS[version]), first_id, "sha256")
    secret, prefix = expand(root, f"{side} in", 32), "quic" if version == V1 else "quicv2"
    sizes = {"key": 16, "iv": 12, "hp": 16}
    return [expand(secret, f"{prefix} {name}", size) for name, size in sizes.items()]


def varint(value):
    power = next(power for power in range(4) if value < 1 << 8 * 2**power - 2)
    return (power << 8 * 2**power - 2 | value).to_bytes(2**power)


def crypto(message, start=0, end=None):
    piece = message[start:end]
    return b"\6" + varint(start) + varint(len(piece)) + piece


def initial(
    frames, number=0, *, version=V1, first_id=FIRST_ID, to=None, token=b"", size=1200, **options
):
    """Padded within to `size`. `to` is the destination id, where that is no longer the first."""
    key, iv, header_key = keys_of(first_id, version, options.get("side", "client"))
    width, to = options.get("width", 2), first_id if to is None else to
    head = bytes([(0xC0 if version == V1 else 0xD0) | width - 1]) + version.to_bytes(4)
    head += bytes([len(to)]) + to + b"\3abc" + varint(len(token)) + token
    frames = frames.ljust(max(size - len(head) - 2 - width - 16, 4), b"\0")
    head += (0x4000 | width + len(frames) + 16).to_bytes(2)
    low, nonce = number % 256**width, (int.from_bytes(iv) ^ number).to_bytes(12)
    sealed = AESGCM(key).encrypt(nonce, frames, head + low.to_bytes(width))
    mask = Cipher(algorithms.AES(header_key), modes.ECB()).encryptor().update(sealed[4 - width :])
    masked = (low ^ int.from_bytes(mask[1 : 1 + width])).to_bytes(width)
    return bytes([head[0] ^ mask[0] & 15]) + head[1:] + masked + sealed


def initials(message, **options):
    """A message in order, in as many datagrams as it needs."""
    starts = enumerate(range(0, len(message), 1000))
    return [initial(crypto(message, at, at + 1000), number, **options) for number, at in starts]
