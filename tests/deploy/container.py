"""A real systemd, booted in a container."""

import shutil
import subprocess

PACKAGES = "systemd,systemd-sysv,dbus,python3-venv,libpcap0.8,logrotate,iproute2,nmap"
PACKAGES += ",nats-server,openssl,sudo,curl"
UNIT = """
[Unit]
After=basic.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/bin/bash /root/script
StandardOutput=truncate:/root/output
[Install]
WantedBy=multi-user.target
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout


def make_debian(tree):
    run("debootstrap", "--variant=minbase", f"--include={PACKAGES}", "bookworm", tree)


def boot_and_run(tree, script):
    """Returns the script's output. The container has no network but its own loopback."""
    shutil.copy(script, tree / "root/script")
    (tree / "etc/systemd/system/script.service").write_text(UNIT)
    run("systemctl", "--root", tree, "enable", "script.service")
    options = "--private-network", "--register=no", "--keep-unit", "--console=pipe"
    command = "timeout", "--kill-after=10", "600", "systemd-nspawn", "-D", tree, "--boot", *options
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    output = tree / "root/output"
    return output.read_text() if output.exists() else (done.stdout + done.stderr).decode()
