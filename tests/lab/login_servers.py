"""Real SMB, telnet, RDP, Kerberos and MQTT servers on lab hosts.

Those that take no accounts let USER in with PASSWORD.
"""

from collections.abc import Mapping
from pathlib import Path

from tests.lab.accounts import PASSWORD, USER, account_mounts
from tests.lab.network import Host
from tests.lab.serving import Refusals, folder_of, make_certificate, serve, write_lines

DISPLAY = "127.0.0.1:1"

_VNC_PORT = 5901
_SESMAN_PORT = 3350
_UTMP_RECORD_BYTES = 384
_SAMBA_FOLDERS = ("private dir", "lock dir", "state directory", "cache directory", "ncalrpc dir")


def start_samba(host: Host) -> Refusals:
    """Shares a few files as `files`."""
    folder = host.new_folder("samba")
    files = folder_of(host, {f"file{number}": 3000 * number for number in range(9)})
    config = write_lines(
        folder / "smb.conf",
        "[global]",
        *(f"{setting} = {host.new_folder('samba')}" for setting in _SAMBA_FOLDERS),
        f"pid directory = {folder}",
        "server min protocol = NT1",  # hydra and medusa know no later one
        "smb ports = 445",
        "load printers = no",
        "log level = 0 auth_audit:2",
        "[files]",
        f"path = {files}",
    )
    mounts = account_mounts(host, files, fail_delay=False)
    command = "smbpasswd", "-c", config, "-s", "-a", USER
    enrolment = host.start(*command, input=f"{PASSWORD}\n" * 2, mounts=mounts)
    if enrolment.wait():
        raise enrolment.failure("it added no account")
    options = "--foreground", "--no-process-group", "--debug-stdout", f"--configfile={config}"
    server = serve(host, 445, "smbd", *options, mounts=mounts)
    return lambda: server.stdout.count("status [NT_STATUS_WRONG_PASSWORD]")


def start_telnetd(host: Host, fail_delay: bool) -> Refusals:
    """BusyBox's, as on small devices."""
    mounts = account_mounts(host, host.new_folder("home"), fail_delay=fail_delay)
    failures = mounts["/var/log"] / "btmp"
    failures.touch(0o600)
    serve(host, 23, "busybox", "telnetd", "-F", "-l", "/bin/login", mounts=mounts)
    return lambda: failures.stat().st_size // _UTMP_RECORD_BYTES


def start_display(host: Host) -> None:
    """An X server at DISPLAY, which VNC can show. It leaves no socket or lock in /tmp."""
    sockets = "-nolock", "-nolisten", "unix", "-listen", "tcp", "-ac"
    vnc = "-localhost", "-SecurityTypes", "None", "-rfbport", _VNC_PORT
    serve(host, _VNC_PORT, "Xtigervnc", ":1", "-geometry", "800x600", *sockets, *vnc)


def start_xrdp(host: Host, fail_delay: bool) -> Refusals:
    """A login leads to a desktop with a busy terminal. xrdp has TLS, but no NLA."""
    folder, (certificate, key) = host.new_folder("xrdp"), make_certificate(host, "rsa")
    start_display(host)
    host.start("xterm", "-display", DISPLAY, "-e", "while :; do ls -l /usr; date; sleep 0.4; done")

    def logging(name: str) -> tuple[str, ...]:
        return "[Logging]", f"LogFile={folder}/{name}.log", "LogLevel=INFO", "EnableSyslog=false"

    sesman = write_lines(
        folder / "sesman.ini",
        *("[Globals]", "ListenAddress=127.0.0.1", f"ListenPort={_SESMAN_PORT}"),
        *logging("sesman"),
    )
    config = write_lines(
        folder / "xrdp.ini",
        *("[Globals]", "port=3389", "fork=true", "security_layer=tls", "max_bpp=32"),
        *(f"certificate={certificate}", f"key_file={key}", "bitmap_compression=true"),
        *("autorun=desktop", "require_credentials=true", "allow_channels=true"),
        *logging("xrdp"),
        *("[desktop]", "name=desktop", "lib=libvnc.so", "ip=127.0.0.1", f"port={_VNC_PORT}"),
        *("username=ask", "password=ask", "pamusername=same", "pampassword=same"),
        "pamsessionmng=127.0.0.1",
    )
    host.run("mkdir", "--parents", "/run/xrdp/sockdir")  # in the host's own /run
    mounts = account_mounts(host, host.new_folder("home"), fail_delay=fail_delay)
    serve(host, _SESMAN_PORT, "xrdp-sesman", "--nodaemon", "--config", sesman, mounts=mounts)
    serve(host, 3389, "xrdp", "--nodaemon", "--config", config, mounts=mounts)
    return lambda: (folder / "sesman.log").read_text().count("pam_authenticate failed")


def start_kdc(host: Host, realm: str, accounts: Mapping[str, str], spake: bool) -> Refusals:
    """MIT's, on UDP and TCP. It demands preauthentication, as Active Directory does."""
    folder = host.new_folder("kdc")
    config = write_lines(
        folder / "krb5.conf",
        *("[libdefaults]", f"default_realm = {realm}"),
        *["spake_preauth_groups = edwards25519"] * spake,
        *("[realms]", f"{realm} = {{", f"database_name = {folder}/principals"),
        *(f"key_stash_file = {folder}/stash", "disable_lockout = true", "}"),
        *("[logging]", f"kdc = FILE:{folder}/log"),
    )
    configured = "env", f"KRB5_CONFIG={config}", f"KRB5_KDC_PROFILE={config}"
    host.run(*configured, "kdb5_util", "create", "-s", "-P", PASSWORD, timeout=120)
    orders = (f"addprinc +requires_preauth -pw {word} {name}\n" for name, word in accounts.items())
    host.run(*configured, "kadmin.local", input="".join(orders), timeout=120)
    serve(host, 88, *configured, "krb5kdc", "-n")
    log = folder / "log"
    # SPAKE's middle step is logged as PREAUTH_FAILED too, with another reason.
    return lambda: sum(map(log.read_text().count, ("Preauthentication failed", "CLIENT_NOT_FOUND")))


def start_mosquitto(
    host: Host, port: int, accounts: Mapping[str, str], tls: tuple[Path, Path] | None
) -> Refusals:
    """`tls` is a certificate and its key."""
    folder = host.new_folder("mosquitto")
    passwords = write_lines(folder / "passwords", *map(":".join, accounts.items()))
    host.run("mosquitto_passwd", "-U", passwords)
    config = write_lines(
        folder / "mosquitto.conf",
        *("user root", f"password_file {passwords}", f"listener {port}"),
        *((f"certfile {tls[0]}", f"keyfile {tls[1]}") if tls else ()),
    )
    server = serve(host, port, "mosquitto", "-c", config)
    return lambda: server.stderr.count("not authorised")
