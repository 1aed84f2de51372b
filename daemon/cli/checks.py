"""The checks of `nidsd doctor`. Each returns what it found, or raises with how to mend it."""

import errno
import os
import socket
import sqlite3
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from nidsd.daemon.capture.bpf import compile_filter
from nidsd.daemon.capture.files.source import FileSource
from nidsd.daemon.capture.live import device
from nidsd.daemon.capture.live.kernel_filter import MAX_DEVICES
from nidsd.daemon.capture.live.packet_socket import LINK_ETHERNET, check_filter
from nidsd.daemon.config.schema import NO_MODEL, Config, Endpoint
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.monitoring.server import MetricsServer
from nidsd.daemon.outputs import syslog
from nidsd.daemon.paths import RESERVE_BYTES, STANDARD_OUTPUT, free_space, reserve_of
from nidsd.daemon.runtime.output_checks import (
    check_packets,
    check_spool,
    check_writable,
    refuse_clashes,
)
from nidsd.daemon.runtime.privileges import drop_privileges
from nidsd.daemon.state.database import check, connect
from nidsd.daemon.state.schema import FILE_NAME
from nidsd.daemon.state.writer import explain
from nidsd.daemon.wording import duration, size
from nidsd.features.errors import NidsdError
from nidsd.models.model_file import load_model

HIDDEN_FROM_THE_SERVICE = "/home", "/root", "/run/user", "/tmp", "/var/tmp"  # by its sandbox


def checks_for(
    config: Config, send_test: bool = False, is_service: bool = False
) -> Iterator[tuple[str, Callable[[], str]]]:
    """In the order of a start, so that files are checked as the user who would open them."""
    if not config.is_hub:
        yield "input", partial(_input, config)
    if config.metrics_endpoint:
        yield "metrics", partial(_metrics, config.metrics_endpoint)
    if config.iface:
        yield "permission", partial(_permission, config)
    for name in config.iface:
        yield "interface", partial(_pattern if device.is_pattern(name) else _interface, name)
    if config.filter:
        yield "filter", partial(_filter, config.filter, config)
    if not config.is_hub:
        yield "model", partial(_model, config)
        counts: list[int] = []
        for list_path in dict.fromkeys(config.threat_list):
            yield "list", partial(_threat_list, list_path, counts, is_service)
    for name, path in {
        "alerts": config.alerts,
        "leads": config.leads,
        "flows": config.flows,
    }.items():
        if path and not config.is_hub:
            yield name, partial(_log_file, config, path)
    if config.state:
        yield "state", partial(_state, Path(config.state), config)
    if config.notify or send_test:
        yield "notify", partial(_notify, config, send_test)
    for setting in "publish", "nats":
        if getattr(config, setting):
            yield setting, partial(_broker, config, setting)
    if config.syslog:
        yield "syslog", partial(_syslog, config.syslog)


def _input(config: Config) -> str:
    if not config.iface and not config.pcap:
        raise NidsdError("there is nothing to watch; set iface, or give --config or --iface")
    FileSource([path for path in config.pcap if path != "-"]).raise_faults()
    return ", ".join(config.iface or config.pcap)


def _metrics(endpoint: Endpoint) -> str:
    try:
        MetricsServer(endpoint).server_close()
    except NidsdError as problem:
        if getattr(problem.__context__, "errno", None) != errno.EADDRINUSE:
            raise
        asking = closing(HTTPConnection(endpoint.host, endpoint.port, timeout=3))
        with suppress(OSError, HTTPException), asking as connection:
            connection.request("GET", "/healthz")
            answer = connection.getresponse()
            if answer.getheader("Server") == "nidsd" and answer.status == 200:
                return f"{endpoint} is served by a healthy nidsd"
        raise
    return f"{endpoint} is free"


def _permission(config: Config) -> str:
    device.check_permission(config.iface[0])
    if config.user:
        drop_privileges(config.user)
    return f"may capture{f', as {config.user}' if config.user else ''}"


def _interface(name: str) -> str:
    if device.index_of(name) is None:
        raise NidsdError(f"{device.absence(name)}; set iface to one of those")
    with socket.socket(socket.AF_UNIX) as any_socket:
        if not device.is_running(name, any_socket.fileno()):
            raise NidsdError(f"{name} is down; check its cable, or run: ip link set {name} up")
    return f"{name} is up"


def _pattern(pattern: str) -> str:
    names = list(device.matching(pattern).values())
    if not names:
        raise NidsdError(f"{device.absence(pattern)}; set iface to fit one of those")
    if len(names) > MAX_DEVICES and pattern != device.ANY:
        raise NidsdError(f"{pattern} fits over {MAX_DEVICES} interfaces; set iface to any")
    with socket.socket(socket.AF_UNIX) as any_socket:
        running = [name for name in names if device.is_running(name, any_socket.fileno())]
    if not running:
        raise NidsdError(f"all that fit {pattern} are down; run: ip link set {names[0]} up")
    return f"{pattern} is up: {', '.join(running)}"


def _filter(expression: str, config: Config) -> str:
    if not config.iface:
        compile_filter(expression, LINK_ETHERNET)
    for name in config.iface:
        check_filter(name, expression, reads_names=config.names)
    return expression


def _model(config: Config) -> str:
    detectors_for(config.model_copy(update={"threat_list": []}))
    if config.model == NO_MODEL:
        return "none, so no scans, floods or guessing are found"
    model = load_model(config.model)
    return f"{model.title}: {', '.join(model.info.classes)}"


def _threat_list(path: str, counts: list[int], is_service: bool) -> str:
    """`counts` are the entries of the lists before it."""
    from nidsd.daemon.detection.threats.files import MAX_ENTRIES, read_list

    is_hidden = any(map(Path(path).resolve().is_relative_to, HIDDEN_FROM_THE_SERVICE))
    if is_service and (is_hidden or not Path(path).is_absolute()):
        raise NidsdError(f"the service cannot see {path}; keep it in /var/lib/nidsd-lists")
    found = read_list(path, path, MAX_ENTRIES - sum(counts), seed=0)
    counts.append(found.table.count)
    age = f"it is {duration(time.time() - found.modified)} old"
    return "; ".join(filter(None, [f"{path}: {found.summary}", found.doubt, age]))


def _log_file(config: Config, text: str) -> str:
    refuse_clashes(config, config.pcap)
    if text == STANDARD_OUTPUT:
        return "standard output"
    path, user = Path(text).absolute(), config.user or os.geteuid()
    if not os.access(path.parent, os.X_OK):
        mend = f"run: install -d -m 750 -o {user} {path.parent}"
        raise NidsdError(f"the folder {path.parent} is missing or closed; {mend}")
    try:
        check_writable(path)
    except NidsdError as problem:
        raise NidsdError(f"{problem}; name a file that the user {user} may write") from None
    if path.is_file() and path.stat().st_mode & 0o004:
        raise NidsdError(f"anyone can read {text}; run: chmod o-r {text}")
    free, total = free_space(path.parent)
    if total and free < RESERVE_BYTES:
        raise NidsdError(f"the disk of {text} is nearly full; free some of it")
    return f"{text} can be written"


def _state(folder: Path, config: Config) -> str:
    path, user = folder / FILE_NAME, config.user or os.geteuid()
    nearest = next(one for one in (path, *path.absolute().parents) if os.access(one, os.F_OK))
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise NidsdError(f"{nearest} cannot be written; run: install -d -m 750 -o {user} {folder}")
    free, total = free_space(nearest)
    if free < reserve_of(total):
        raise NidsdError(f"the disk of {folder} is nearly full; free some of it")
    if nearest != path:
        return f"{path} will be made"
    if path.stat().st_mode & stat.S_IROTH and folder.stat().st_mode & stat.S_IXOTH:
        raise NidsdError(f"anyone can read {path}; run: chmod o-rx {folder}")
    try:
        check(path)
        with closing(connect(path, read_only=False)) as connection:
            connection.executescript("BEGIN IMMEDIATE; ROLLBACK")
    except (sqlite3.Error, OSError) as error:
        raise NidsdError(explain(path, error)) from None
    return f"{path} is whole, and takes {size(path.stat().st_size)}"


def _notify(config: Config, send_test: bool) -> str:
    from nidsd.daemon.outputs.notify.notifier import services_of

    if not (services := services_of(config)):
        raise NidsdError("there is nowhere to send a test; set notify")
    _check_private(config, config.notify)
    test = f"{config.sensor_name}: a test", "nidsd doctor sent this. Alerts will come the same way."
    outcomes = {one.name: one.send(*test) for one in services if send_test}
    if failed := [f"{name} ({one.cause})" for name, one in outcomes.items() if not one]:
        raise NidsdError(
            f"{', '.join(failed)} did not take the test; check the URL and the network"
        )
    names = ", ".join(service.name for service in services)
    return f"{names}: {'a test was sent' if send_test else 'valid; --send-test sends a test'}"


def _broker(config: Config, setting: str) -> str:
    from nidsd.daemon.outputs.publish.broker import Broker
    from nidsd.daemon.outputs.publish.trial import try_server

    check_spool(config)
    check_packets(config)
    broker = Broker(config, setting)
    if broker.has_secret:
        _check_private(config, [getattr(config, setting)])
    try_server(broker, None if config.is_hub else config.sensor_name)
    return f"{broker} takes {'the hub' if config.is_hub else config.sensor_name}"


def _check_private(config: Config, urls: Sequence[str]) -> None:
    path = Path(config.settings_file or os.devnull)
    has_urls = any(url in path.read_text(errors="replace") for url in urls)
    if has_urls and path.stat().st_mode & stat.S_IROTH:
        raise NidsdError(f"anyone can read the URLs in {path}; run: chmod o-r {path}")


def _syslog(path: str) -> str:
    try:
        syslog.connect(path).close()
    except OSError as error:
        mend = "start the journal or a syslog daemon, or unset syslog"
        raise NidsdError(f"{path}: {error.strerror}; {mend}") from None
    return f"{path} is listening"
