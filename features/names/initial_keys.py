"""The keys of a QUIC client's Initial packets, which anyone can derive (RFC 9001, 9369)."""

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF, HKDFExpand

HASH, ECB = SHA256(), modes.ECB()
SIZES = {b"key": 16, b"iv": 12, b"hp": 16}


def _label(text: bytes, size: int) -> tuple[int, bytes]:
    """The size of a secret, and its HkdfLabel."""
    return size, size.to_bytes(2) + bytes([6 + len(text)]) + b"tls13 " + text + b"\0"


CLIENT_SIZE, CLIENT_LABEL = _label(b"client in", 32)
V1, V2 = (
    (bytes.fromhex(salt), [_label(prefix + name, size) for name, size in SIZES.items()])
    for salt, prefix in (
        ("38762cf7f55934b34d179ae6a4c80cadccbb7f0a", b"quic "),
        ("0dede3def700a6db819381be6e269dcbf9bd2ed9", b"quicv2 "),
    )
)


class InitialKeys:
    """One connection's keys, from the destination id of its first packet."""

    def __init__(self, is_v2: bool, destination_id: bytes) -> None:
        salt, labels = V2 if is_v2 else V1
        secret = HKDF(HASH, CLIENT_SIZE, salt, CLIENT_LABEL).derive(destination_id)
        key, iv, header_key = [HKDFExpand(HASH, *label).derive(secret) for label in labels]
        self._payloads, self._iv = AESGCM(key), int.from_bytes(iv)
        self._masks = Cipher(algorithms.AES(header_key), ECB).encryptor()
        self._next_number = 0

    def decrypt(self, packet: bytes, number_at: int) -> bytes | None:
        """Its frames, or None if it has other keys. Twenty bytes must follow `number_at`."""
        mask = self._masks.update(packet[number_at + 4 : number_at + 20])
        first = packet[0] ^ mask[0] & 0x0F
        size = 1 + (first & 3)
        end = number_at + size
        low = int.from_bytes(packet[number_at:end]) ^ int.from_bytes(mask[1 : 1 + size])
        # A packet has only the low bytes of its number, which is the nearest to the one expected.
        span = 1 << 8 * size
        number = low + max(self._next_number + span // 2 - low, 0) // span * span
        header = first.to_bytes() + packet[1:number_at] + low.to_bytes(size)
        try:
            frames = self._payloads.decrypt((self._iv ^ number).to_bytes(12), packet[end:], header)
        except InvalidTag:
            return None
        self._next_number = max(self._next_number, number + 1)
        return frames
