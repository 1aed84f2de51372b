"""A login account that exists only for the server whose mounts hold these files."""

import os
from pathlib import Path

from tests.lab.namespace import Namespace

USER = "alice"
PASSWORD = "only-in-the-lab"

USER_ID = 61000
_NOBODY_ID = 65534


def account_mounts(host: Namespace, home: Path, *, fail_delay: bool) -> dict[str, Path]:
    """Give `home` to USER, and return the mounts under which PAM accepts PASSWORD.

    With `fail_delay`, a wrong password is answered after PAM's usual two seconds or so.
    """
    folder = host.new_folder("accounts")
    hashed = host.run("openssl", "passwd", "-6", "-stdin", input=PASSWORD).stdout.strip()
    os.chown(home, USER_ID, USER_ID)
    (folder / "passwd").write_text(
        "root:x:0:0::/nonexistent:/bin/sh\n"
        f"nobody:x:{_NOBODY_ID}:{_NOBODY_ID}::/nonexistent:/bin/false\n"
        f"sshd:x:{_NOBODY_ID - 1}:{_NOBODY_ID}::/nonexistent:/bin/false\n"
        f"{USER}:x:{USER_ID}:{USER_ID}::{home}:/bin/sh\n"
    )
    (folder / "group").write_text(f"root:x:0:\nnogroup:x:{_NOBODY_ID}:\n{USER}:x:{USER_ID}:\n")
    (folder / "shadow").write_text(f"root:*:::::::\n{USER}:{hashed}:::::::\n")
    (folder / "pam.d").mkdir()
    (folder / "pam.d" / "other").write_text(
        f"auth required pam_unix.so {'' if fail_delay else 'nodelay'}\n"
        "account required pam_unix.so\n"
        "session required pam_permit.so\n"
    )
    mounts = {f"/etc/{name}": folder / name for name in ("passwd", "group", "shadow", "pam.d")}
    return {**mounts, "/var/log": host.new_folder("log")}  # logins are noted in wtmp and btmp
