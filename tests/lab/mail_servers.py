"""Real mail servers on lab hosts. None passes mail on."""

import os

from tests.lab.accounts import PASSWORD, USER_ID
from tests.lab.network import Host
from tests.lab.process import Process
from tests.lab.serving import Refusals, make_certificate, serve, write_lines

_RELAY_PORT = 2525


def start_mail_sink(host: Host, address: str, port: int = 25) -> Process:
    """Accept any mail by SMTP, and discard it."""
    listen = "--nosetuid", "--listen", f"{address}:{port}"
    return serve(host, port, "aiosmtpd", *listen, "--class", "aiosmtpd.handlers.Sink")


def start_dovecot(host: Host, fail_delay: bool) -> Refusals:
    """IMAP, POP3 and submission on their usual ports, with one message in the mailbox."""
    folder, home = host.new_folder("dovecot"), host.new_folder("mail")
    certificate, key = make_certificate(host, "rsa" if fail_delay else "ec")
    os.chown(home, USER_ID, USER_ID)
    inbox = write_lines(
        home / "inbox", "From bob@lab.test Thu Jan  1 00:00:00 2026", "", *["x" * 70] * 40
    )
    os.chown(inbox, USER_ID, USER_ID)
    config = write_lines(
        folder / "dovecot.conf",
        "protocols = imap pop3 submission",
        f"base_dir = {folder}/run",
        f"state_dir = {folder}/state",
        f"log_path = {folder}/log",
        "default_login_user = nobody",
        "default_internal_user = nobody",
        "default_internal_group = nogroup",
        f"ssl_cert = <{certificate}",
        f"ssl_key = <{key}",
        "disable_plaintext_auth = no",
        "auth_mechanisms = plain login",
        "auth_verbose = yes",
        f"auth_failure_delay = {2 * fail_delay} secs",
        "mail_max_userip_connections = 100",
        f"mail_location = mbox:{home}",
        "submission_relay_host = 127.0.0.1",
        f"submission_relay_port = {_RELAY_PORT}",
        *("passdb {", "driver = static", f"args = password={PASSWORD}", "}"),
        *("userdb {", "driver = static", f"args = uid={USER_ID} gid={USER_ID} home={home}", "}"),
        # The penalty grows to 15 s a try, which leaves next to nothing in a short scene.
        *("service anvil {", "unix_listener anvil-auth-penalty {", "mode = 0", "}", "}"),
    )
    start_mail_sink(host, "127.0.0.1", _RELAY_PORT)
    serve(host, 143, "dovecot", "-F", "-c", config)
    return lambda: (folder / "log").read_text().count("Password mismatch")
