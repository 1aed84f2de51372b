"""Whether a path may be written. Every command asks here before it starts its work.

No output lands on an input, on another output, on a capture, or on a model unless it is one.
"""

import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from nidsd.daemon.capture.files.recognition import is_capture
from nidsd.daemon.config.schema import Config
from nidsd.daemon.paths import STANDARD_OUTPUT
from nidsd.daemon.state.schema import FILE_NAME
from nidsd.features.errors import UsageError
from nidsd.models.model_file import is_model_file

PathName = Path | str
STDIN, STDOUT = 0, 1


def check_outputs(config: Config, captures: Iterable[str] = ()) -> None:
    """Those of a replay or a live capture."""
    check_packets(config)
    refuse_clashes(config, captures)
    for path in _outputs_of(config).values():
        check_writable(path)


def check_packets(config: Config) -> None:
    """Not in the schema: the service's state is named by its unit, which other commands lack."""
    if config.keep_packets and not config.state:
        raise UsageError("keep_packets needs --state DIR, in which the packets are kept")


def check_spool(config: Config) -> None:
    if config.iface and config.publish and not config.state:
        raise UsageError("publish needs --state DIR, which holds what the hub has yet to get")


def refuse_clashes(config: Config, captures: Iterable[str]) -> None:
    outputs = _outputs_of(config)
    sharing = [flag[2:] for flag, path in outputs.items() if path == STANDARD_OUTPUT]
    if sharing == ["alerts", "leads"]:
        del outputs["--leads"]
    elif len(sharing) > 1:
        advice = "; give --alerts a path, or --model none" if "alerts" in sharing else ""
        raise UsageError(f"{sharing[-1]} and {sharing[0]} cannot share standard output{advice}")
    inputs: list[PathName | None] = [
        config.model,
        config.peer_model,
        config.flow_labels,
        config.settings_file,
        config.nats_ca,
        *config.threat_list,
        *captures,
    ]
    inputs += [Path(config.state, FILE_NAME)] if config.state else []
    _refuse_overlaps(outputs, filter(None, inputs))


def check_table_path(flag: str, path: PathName, inputs: Iterable[PathName]) -> None:
    _refuse_overlaps({flag: path}, inputs)
    check_writable(path)


def check_model_path(path: Path, inputs: Iterable[PathName]) -> None:
    """Of a model that is to be saved, by putting a new file in its place."""
    if str(path) == STANDARD_OUTPUT or (path.exists() and not (path.is_file() or path.is_dir())):
        raise UsageError(f"--out {path}: a model needs a file of its own")
    _refuse_overlaps({"--out": path}, inputs)
    check_writable(path, may_be_model=True)
    _check_folder_of(path)


def check_writable(name: PathName, *, may_be_model: bool = False) -> None:
    path = Path(name)
    if name == STANDARD_OUTPUT:
        return
    if path.is_dir():
        raise UsageError(f"{path}: it is a folder; name a file")
    if not os.access(path, os.F_OK):
        _check_folder_of(path)
    elif not os.access(path, os.W_OK):
        raise UsageError(f"{path}: it cannot be written")
    elif path.is_file() and (kind := _kind_to_keep(path, may_be_model)):
        raise UsageError(f"{path}: it is {kind}, and nidsd will not write over it")


def _outputs_of(config: Config) -> dict[str, str]:
    """By their flags."""
    names = ["alerts"] * (not config.alerts_give_way) + ["leads", "flows", "report"]
    return {f"--{name}": path for name in names if (path := getattr(config, name))}


def _refuse_overlaps(outputs: Mapping[str, PathName], inputs: Iterable[PathName]) -> None:
    taken = {_identity(path, STDIN): "an input" for path in inputs}
    for flag, path in outputs.items():
        identity = _identity(path, STDOUT)
        if identity and (other := taken.get(identity)):
            raise UsageError(f"{flag} {path}: that file is also {other}")
        taken[identity] = f"given to {flag}"


def _check_folder_of(path: Path) -> None:
    if not os.access(path.parent, os.W_OK | os.X_OK):
        raise UsageError(f"{path}: its folder is missing or cannot be written")


def _kind_to_keep(path: Path, may_be_model: bool) -> str | None:
    if is_capture(path):
        return "a capture"
    if path.suffix.lower() == ".toml":
        return "a file of settings"
    return "a model" if not may_be_model and is_model_file(path) else None


def _identity(path: PathName, descriptor: int) -> object:
    """The same for all names of one file; a dash is `descriptor`. None for what many may use."""
    is_stream = str(path) == STANDARD_OUTPUT
    with suppress(OSError):
        status = os.stat(descriptor if is_stream else path)  # noqa: PTH116
        is_shared = stat.S_ISCHR(status.st_mode) or (is_stream and not stat.S_ISREG(status.st_mode))
        return None if is_shared else (status.st_dev, status.st_ino)
    return None if is_stream else Path(path).resolve()
