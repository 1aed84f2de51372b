"""Real servers on lab hosts. Each listens on IPv4 and IPv6 by the time its function returns."""

import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tests.lab.accounts import PASSWORD, USER, account_mounts
from tests.lab.namespace import Namespace
from tests.lab.network import Host
from tests.lab.process import Process
from tests.lab.serving import Refusals, folder_of, make_certificate, serve, write_lines

ZONE = "lab.test"
DEFAULT_FILES = {"index.html": 1000}

__all__ = [
    "PASSWORD",
    "USER",
    "ZONE",
    "SshServer",
    "start_dnsmasq",
    "start_nginx",
    "start_patient_vsftpd",
    "start_sshd",
    "start_vsftpd",
]


def start_nginx(
    host: Host,
    files: Mapping[str, int] = DEFAULT_FILES,
    *,
    port: int = 80,
    tls_port: int = 0,
    uploads: bool = False,
) -> Process:
    """Serve `files`, given as names and sizes in bytes, over HTTP and, if asked, HTTPS."""
    folder = host.new_folder("nginx")
    listen = f"listen {port}; listen [::]:{port};"
    if tls_port:
        certificate, key = make_certificate(host)
        listen += f"listen {tls_port} ssl; listen [::]:{tls_port} ssl;"
        listen += f"ssl_certificate {certificate}; ssl_certificate_key {key};"
    root = folder_of(host, files)
    if uploads:
        shutil.chown(root, "nobody")  # whom the workers run as
    puts = "dav_methods PUT; client_max_body_size 0;" if uploads else ""
    temp_paths = "".join(
        f"{module}_temp_path {folder}/{module};"
        for module in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    config = write_lines(
        folder / "nginx.conf",
        "daemon off;",
        f"pid {folder}/nginx.pid;",
        "worker_rlimit_nofile 8192;",
        "events { worker_connections 4096; }",
        f"http {{ access_log off; sendfile on; {temp_paths}",
        f"server {{ {listen} {puts} root {root}; }} }}",
    )
    return serve(host, port, "nginx", "-e", "stderr", "-c", config)


@dataclass(frozen=True)
class SshServer:
    process: Process
    client_config: Path
    """For `ssh -F`: sets the user, port and key, and makes this server the host `server`."""

    def login(
        self, client: Namespace, command: str, *, password: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run a shell command here from `client`, with the key unless a password is given."""
        ssh = ("ssh", "-F", self.client_config)
        if password is None:
            return client.run(*ssh, "-oBatchMode=yes", "server", command, check=check)
        options = ("-oPubkeyAuthentication=no", "-oNumberOfPasswordPrompts=1")
        return client.run(*ssh, *options, "server", command, env=self.typing(password), check=check)

    def typing(self, password: str) -> dict[str, str]:
        """The environment in which ssh answers every prompt with this password."""
        return {
            "SSH_ASKPASS": str(self.client_config.with_name("askpass")),
            "SSH_ASKPASS_REQUIRE": "force",
            "LAB_PASSWORD": password,
        }


def start_sshd(host: Host, *, port: int = 22, fail_delay: bool = True) -> SshServer:
    """Let USER log in with PASSWORD or with a key made for the occasion."""
    folder = host.new_folder("sshd")
    for key in ("host_key", "user_key"):
        host.run("ssh-keygen", "-t", "ed25519", "-N", "", "-C", "lab", "-f", folder / key)
    write_lines(folder / "known_hosts", f"* {(folder / 'host_key.pub').read_text()}")
    write_lines(folder / "askpass", "#!/bin/sh", 'printf "%s\\n" "$LAB_PASSWORD"').chmod(0o755)
    client_config = write_lines(
        folder / "ssh_config",
        f"User {USER}",
        f"Port {port}",
        f"IdentityFile {folder}/user_key",
        f"UserKnownHostsFile {folder}/known_hosts",
        "UpdateHostKeys no",
        "Host server",
        f"HostName {host.ipv4}",
    )
    config = write_lines(
        folder / "sshd_config",
        f"Port {port}",
        f"HostKey {folder}/host_key",
        f"AuthorizedKeysFile {folder}/user_key.pub",
        "StrictModes no",  # the key lies under the world-writable temporary folder
        "UsePAM yes",
        "PasswordAuthentication yes",
        "KbdInteractiveAuthentication no",
        "PermitRootLogin no",
        "PidFile none",
        "Subsystem sftp internal-sftp",
    )
    host.run("mkdir", "--parents", "--mode=755", "/run/sshd")  # in the host's own /run
    mounts = account_mounts(host, host.new_folder("home"), fail_delay=fail_delay)
    process = serve(host, port, "/usr/sbin/sshd", "-D", "-e", "-f", config, mounts=mounts)
    return SshServer(process, client_config)


def start_vsftpd(
    host: Host,
    files: Mapping[str, int] = DEFAULT_FILES,
    *,
    port: int = 21,
    fail_delay: bool = True,
    settings: Iterable[str] = (),
) -> Process:
    """Let USER log in with PASSWORD, to fetch `files` and to upload."""
    config = write_lines(
        host.new_folder("vsftpd") / "vsftpd.conf",
        "listen=NO",
        "listen_ipv6=YES",  # takes IPv4 too
        f"listen_port={port}",
        "anonymous_enable=NO",
        "local_enable=YES",
        "write_enable=YES",
        f"delay_failed_login={int(fail_delay)}",
        f"secure_chroot_dir={host.new_folder('empty')}",
        *settings,
    )
    mounts = account_mounts(host, folder_of(host, files), fail_delay=fail_delay)
    return serve(host, port, "vsftpd", config, mounts=mounts)


def start_patient_vsftpd(
    host: Host, files: Mapping[str, int], *, fail_delay: bool, settings: Iterable[str] = ()
) -> Refusals:
    """A vsftpd that does not hang up after three wrong passwords."""
    log = host.new_folder("log") / "vsftpd.log"
    log.touch()
    patience = "max_login_fails=100000", "xferlog_enable=YES", f"vsftpd_log_file={log}"
    start_vsftpd(host, files, fail_delay=fail_delay, settings=(*patience, *settings))
    return lambda: log.read_text().count("FAIL LOGIN")


def start_dnsmasq(host: Namespace, *members: Host, settings: Iterable[str] = ()) -> Process:
    """Answer for NAME.lab.test with each member's addresses, and for what `settings` add."""
    config = write_lines(
        host.new_folder("dnsmasq") / "dnsmasq.conf",
        "keep-in-foreground",
        "no-resolv",
        "no-hosts",
        "pid-file=",
        "log-facility=-",
        f"local=/{ZONE}/",
        *(f"host-record={member.name}.{ZONE},{member.ipv4},{member.ipv6}" for member in members),
        *settings,
    )
    return serve(host, 53, "dnsmasq", f"--conf-file={config}")
