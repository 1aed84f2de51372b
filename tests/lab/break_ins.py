"""Records hydra against a real sshd or vsftpd, and what its source does next. Needs root."""

import random
import time
from pathlib import Path

from tests.lab import Lab, LabError, record
from tests.lab.scenarios.credentials import password
from tests.lab.servers import PASSWORD, USER, start_sshd, start_vsftpd
from tests.lab.serving import write_lines

OUTCOMES = "failed", "found", "command", "download"
WRONG_PASSWORDS = 30
DOWNLOAD_BYTES = 5_000_000


def record_break_in(path: Path, service: str, outcome: str, *, fail_delay: bool) -> tuple[str, str]:
    """Write a capture of guessing at "ssh" or "ftp", and return the attacker and the server.

    The word list lacks the right password if the outcome is "failed". Nothing follows "found".
    After "command" and "download", the attacker logs in again to do that.
    """
    draw = random.Random(f"{service} {outcome} {fail_delay}")
    words = [password(draw) for _ in range(WRONG_PASSWORDS)]
    if outcome != "failed":
        words.insert(WRONG_PASSWORDS - draw.randrange(4), PASSWORD)
    with Lab() as lab:
        attacker, server = lab.wan_host("attacker"), lab.lan_host("server")
        if service == "ssh":
            sshd = start_sshd(server, fail_delay=fail_delay)
        else:
            start_vsftpd(server, {"archive": DOWNLOAD_BYTES}, fail_delay=fail_delay)
        listed = write_lines(attacker.folder / "words", *words)
        hydra = f"cd && hydra -I -l {USER} -P {listed} -t 4 {server.ipv4} {service}"
        with record(lab.gateway, "lan0", path):
            report = attacker.run("sh", "-c", hydra, timeout=200, check=False).stdout
            # A busy hydra may lose a word, which matters only if its own login is to be seen.
            if {"failed": "0 valid", "found": "1 valid"}.get(outcome, " valid") not in report:
                raise LabError(f"hydra's outcome is not {outcome!r}:\n{report}")
            time.sleep(2)
            if outcome in ("command", "download") and service == "ssh":
                job = f"head -c {DOWNLOAD_BYTES} /dev/urandom"
                sshd.login(
                    attacker,
                    "id; uname -a; ls /" if outcome == "command" else job,
                    password=PASSWORD,
                )
            elif outcome in ("command", "download"):
                url = f"ftp://{server.ipv4}/{'archive' * (outcome == 'download')}"
                attacker.run("curl", "-sSo/dev/null", "-u", f"{USER}:{PASSWORD}", url)
            time.sleep(1)
    return attacker.ipv4, server.ipv4
