"""Servers that each listen on one address, so that one host can stand for many."""

import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.lab.actors.cast import command_of
from tests.lab.network import Host
from tests.lab.serving import write_lines

_ANSWERS = {"sizes": (0, 0), "tasks": 0, "header_bytes": 20, "pause": 10, "seed": 0}


@dataclass
class Site:
    host: Host
    address: str
    port: int
    name: str = ""  # without one, clients use the address
    tls: str = ""  # the highest version, such as TLSv1.3
    certificate: Path | None = None
    key: Path | None = None
    tickets: int = 2

    @property
    def target(self):
        return self.name or self.address

    @property
    def url(self):
        return f"http{'s' if self.tls else ''}://{self.target}:{self.port}"

    @property
    def listening(self):
        """The part of an actor's order that says where and how to listen."""
        fields = "address", "port", "tls", "certificate", "key", "tickets"
        return {"socket": None} | {field: getattr(self, field) for field in fields}

    def serve(self, *command, protocol="tcp"):
        """Start a server, and wait until it listens."""
        server = self.host.start(*command)
        number = int.from_bytes(socket.inet_aton(self.address), sys.byteorder)
        entry = f"{number:08X}:{self.port:04X} 00000000:0000"
        table = Path(f"/proc/{server.pid}/net/{protocol}")
        server.wait_for(lambda: table.exists() and entry in table.read_text(), "its port", 120)
        return server


def start_answerer(site, **answers):
    return site.serve(*command_of("answerer", **site.listening, **_ANSWERS | answers))


def start_website(site, root=None, *, http2=False, **answers):
    """nginx serves `root`. With `answers`, an answerer behind it serves /api, /wait and /socket."""
    folder = site.host.new_folder("nginx")
    lines = [f"listen {site.address}:{site.port}", f"root {root or folder}"]
    if site.tls:
        lines[0] += " ssl http2" if http2 else " ssl"
        lines += [f"ssl_certificate {site.certificate}", f"ssl_certificate_key {site.key}"]
        lines += [f"ssl_protocols TLSv1.2 {site.tls.replace('TLSv1.2', '')}"]
        lines += [f"ssl_session_tickets {'on' if site.tickets else 'off'}"]
    proxy = ""
    if answers:
        path = folder / "socket"
        backend = site.host.start(*command_of("answerer", socket=path, **_ANSWERS | answers))
        backend.wait_for(path.exists, "its socket", 120)
        path.chmod(0o666)
        proxy = f"""location ~ ^/(api|wait|socket)$ {{
            proxy_pass http://unix:{path}; proxy_http_version 1.1; proxy_read_timeout 300;
            proxy_set_header Upgrade $http_upgrade; }}"""
    modules = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    lines += [f"{module}_temp_path {folder}/{module}" for module in modules]
    config = write_lines(
        folder / "nginx.conf",
        f"daemon off; pid {folder}/pid; events {{}}",
        f"http {{ access_log off; server {{ {'; '.join(lines)}; {proxy} }} }}",
    )
    return site.serve("nginx", "-e", "stderr", "-c", config)


def calls(site, period, count, **manner):
    """The command line of a program that calls the site's answerer."""
    usual = {"program": "python", "http": True, "keep": False, "subscribes": False, "eager": True}
    usual |= {"jitter": 0, "sizes": (0, 0), "header_bytes": 40, "seed": 0}
    where = {"target": site.target, "port": site.port, "tls": site.tls}
    return command_of("caller", period=period, count=count, **where, **usual | manner)
