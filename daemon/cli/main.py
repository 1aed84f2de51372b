"""The command line. Each command is imported only when it is run."""

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from nidsd.daemon.monitoring.logs import log_to
from nidsd.features.errors import NidsdError

log = logging.getLogger("nidsd")

COMMANDS = {
    "status": "say whether the sensor is well, what is open, and what happened lately",
    "ack": "close an incident or a lead that you have dealt with; it silences nothing",
    "history": "say whom a device talked to, or which devices talked to an address or a name",
    "packets": "write an alert's packets to a capture file, if --keep-packets has kept them",
    "mute": "silence an incident, a device, a domain or a rule; or list the mutes",
    "unmute": "undo a mute",
    "console": "serve the web page of incidents, leads, devices and mutes, on loopback",
    "hub": "gather what many sensors publish into one state, and tell of it",
    "train": "train a model on flow tables or on labelled captures",
    "evaluate": "score a model on labelled captures or tables, or cross-validate by origin",
    "predict": "judge each row of flow tables",
    "search": "find the width and depth that a dataset needs",
    "compare": "compare architectures or losses on a dataset",
    "calibrate": "quiet a model on the channels of known-good traffic",
    "doctor": "check the configuration, model, permissions, interfaces, port, logs and state",
}
EXTRAS = dict.fromkeys(("torch", "sklearn", "matplotlib"), "train")  # by module
EXTRAS["fastexcel"] = "tables"
TRAINING = ("train", "search", "compare")  # their extra includes the other
INTERRUPTED = 130


def run_program() -> int:
    if sys.getfilesystemencoding() == "ascii":  # which could hold no accent in a path or a label
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(200_000)  # by default, a sixth of the start-up goes to collecting nothing
    # Freeing one large block raises glibc's threshold for trimming the heap. Below it, each
    # batch's arrays are given back to the kernel and faulted in again.
    bytes(4 << 20)
    status = main()
    gc.freeze()  # and as much again at the exit
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    # Before numpy loads. More threads only spin: the batches are small.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # finding them reads every installed package
    log_to()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for what the locale has no letter for
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return _run(list(arguments)) or 0
    except NidsdError as error:
        log.error("%s", error)
        return error.exit_status
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        extra = "train" if arguments and arguments[0] in TRAINING else EXTRAS[error.name]
        advice = f"in nidsd's source folder, pip install '.[{extra}]'"
        log.error("this needs %s: %s", error.name, advice)
        return 1
    except OSError as error:
        log.error("%s: %s", error.filename or "output", error.strerror or error)
        return 1
    except UnicodeEncodeError as error:
        log.error("%r cannot be written as %s", error.object[:200], error.encoding)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(arguments: list[str]) -> int | None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("nidsd", formatter_class=layout, allow_abbrev=False)
    if arguments and arguments[0] in COMMANDS:
        name = arguments.pop(0)
        parser.prog, parser.description = f"nidsd {name}", COMMANDS[name].capitalize() + "."
    else:
        name, parser.description = "watch", ("Finds attacks in live traffic or in capture files.")
        parser.usage = "nidsd (--iface NAME | --pcap PATH) [options]\n       nidsd COMMAND --help"
        lines = [f"  {command:<11}{purpose}" for command, purpose in COMMANDS.items()]
        parser.epilog = "\n".join(["commands:", *lines])
    command = import_module(f"nidsd.daemon.cli.{name}")
    command.add_arguments(parser)
    status: int | None = command.run(parser.parse_args(arguments))
    return status
