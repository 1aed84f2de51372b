"""Real databases on lab hosts, on their usual ports. Each lets USER in with PASSWORD."""

import re
import shutil
from pathlib import Path

from tests.lab.accounts import PASSWORD, USER
from tests.lab.network import Host
from tests.lab.process import LabError
from tests.lab.serving import Refusals, make_certificate, serve, write_lines

_AS_NOBODY = "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"


def start_mariadb(host: Host) -> Refusals:
    folder = host.new_folder("mariadb")
    options = "--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"
    host.run("mariadb-install-db", *options, "--skip-test-db", "--force", timeout=120)
    account = write_lines(folder / "init.sql", f"CREATE USER {USER} IDENTIFIED BY '{PASSWORD}';")
    options += "--user=root", "--skip-name-resolve", f"--socket={folder}/socket"
    server = serve(host, 3306, "mariadbd", *options, f"--init-file={account}")
    server.wait_for(lambda: "ready for connections" in server.stderr, "it to be ready")
    return lambda: server.stderr.count("Access denied")


def start_postgres(host: Host, tls: bool) -> Refusals:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs:
        raise LabError("postgresql is not installed")
    folder, (certificate, key) = host.new_folder("postgres"), make_certificate(host)
    password, data = write_lines(folder / "password", PASSWORD), folder / "data"
    for path in (folder, key):
        shutil.chown(path, "nobody")
    account = f"--username={USER}", f"--pwfile={password}"
    host.run(*_AS_NOBODY, programs / "initdb", "--no-sync", *account, data, timeout=120)
    write_lines(data / "pg_hba.conf", "host all all all scram-sha-256")
    write_lines(
        data / "postgresql.conf",
        "listen_addresses = '*'",
        "unix_socket_directories = ''",
        f"ssl = {tls}",
        f"ssl_cert_file = '{certificate}'",
        f"ssl_key_file = '{key}'",
        "dynamic_shared_memory_type = mmap",
    )
    # The server is killed, so its shared memory must end with a namespace.
    server = serve(host, 5432, "unshare", "--ipc", *_AS_NOBODY, programs / "postgres", "-D", data)
    server.wait_for(lambda: "ready to accept" in server.stderr, "it to be ready")
    return lambda: server.stderr.count("authentication failed")


def start_redis(host: Host) -> Refusals:
    options = "--dir", host.new_folder("redis"), "--save", "", "--requirepass", PASSWORD
    serve(host, 6379, "redis-server", *options)

    def refusals() -> int:
        errors = host.run("redis-cli", "info", "errorstats", env={"REDISCLI_AUTH": PASSWORD})
        return sum(map(int, re.findall(r"WRONGPASS:count=(\d+)", errors.stdout)))

    return refusals
