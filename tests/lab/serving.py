"""What every real server needs: its files, a certificate, and a wait for its port."""

import random
from collections.abc import Callable, Mapping
from pathlib import Path

from tests.lab.namespace import Argument, Namespace
from tests.lab.network import Host
from tests.lab.process import Process

Refusals = Callable[[], int]
"""Counts the logins that a server has refused so far."""

_NEW_KEYS = {"ec": ("ec", "-pkeyopt", "ec_paramgen_curve:P-256"), "rsa": ("rsa:2048",)}


def serve(
    host: Namespace, port: int, *command: Argument, mounts: Mapping[str, Path] | None = None
) -> Process:
    if host.listens_on(port):
        raise ValueError(f"port {port} of {host.name} is taken")
    server = host.start(*command, mounts=mounts)
    server.wait_for(lambda: host.listens_on(port), f"port {port} to open")
    return server


def folder_of(host: Host, files: Mapping[str, int]) -> Path:
    folder = host.new_folder("files")
    for name, size in files.items():
        (folder / name).write_bytes(random.Random(name).randbytes(size))
        (folder / name).chmod(0o644)
    return folder


def write_lines(path: Path, *lines: str) -> Path:
    path.write_text("\n".join(lines) + "\n")
    return path


def make_certificate(host: Host, algorithm: str = "ec") -> tuple[Path, Path]:
    """Return a self-signed certificate and its key."""
    folder = host.new_folder("tls")
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = "req", "-x509", "-nodes", "-subj", "/CN=lab", "-newkey", *_NEW_KEYS[algorithm]
    host.run("openssl", *request, "-keyout", key, "-out", certificate)
    return certificate, key
