"""Certificates of the sizes that are met in the wild: self-signed ones, and chains."""

import functools
import subprocess

KEYS = {
    "p256": ("EC", "-pkeyopt", "ec_paramgen_curve:P-256"),
    "p384": ("EC", "-pkeyopt", "ec_paramgen_curve:P-384"),
    "rsa2048": ("RSA", "-pkeyopt", "rsa_keygen_bits:2048"),
    "rsa4096": ("RSA", "-pkeyopt", "rsa_keygen_bits:4096"),
    "ed25519": ("ED25519",),
}


def _openssl(*arguments):
    command = ["openssl", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


@functools.cache
def _key(kind):
    """One key of each kind serves everybody, because RSA keys are slow to make."""
    return _openssl("genpkey", "-algorithm", *KEYS[kind])


def make_chain(folder, links):
    """Return the files of a chain and its key. The root is root.pem beside them.

    `links` are (name, kind of key, bytes of filler), from the root to the server. The filler
    stands for policies, further names and timestamps. The root is sent only if it is alone.
    """
    issuer, texts = (), []
    for number, (name, kind, filler) in enumerate(links):
        certificate, key = folder / f"{number}.pem", folder / f"{number}.key"
        key.write_text(_key(kind))
        comment = ("-addext", f"nsComment={'x' * filler}") if filler else ()
        texts.append(
            _openssl("req", "-x509", "-key", key, "-subj", f"/CN={name}", *comment, *issuer)
        )
        certificate.write_text(texts[-1])
        issuer = "-CA", certificate, "-CAkey", key
    (folder / "root.pem").write_text(texts[0])
    (folder / "chain.pem").write_text("".join(reversed(texts[1:] or texts)))
    return folder / "chain.pem", key
