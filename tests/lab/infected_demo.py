"""Record the README's capture: a made-up infection in a small office. Needs root.

The front desk's PC checks in with a server outside, scans the file server, guesses its password
and logs in. The file server then opens a shell. Run as `python -m tests.lab.infected_demo`.
"""

import gzip
import tempfile
import time
from pathlib import Path

from tests.lab import LAN, Lab, record
from tests.lab.dhcp import mac_of, take_lease
from tests.lab.servers import PASSWORD, USER, ZONE, start_dnsmasq, start_nginx, start_sshd
from tests.lab.serving import write_lines
from tests.lab.stand_ins import start_check_ins, start_shell

CAPTURE = Path(__file__).parents[1] / "data" / "infected.pcap.gz"
HOSTS = {"front-desk": 77, "file-server": 10, "accounts-laptop": 21}
WRONG_PASSWORDS = 24
SNAP_LENGTH = 600  # which holds a hello and a lease


def main():
    with tempfile.TemporaryDirectory() as folder, Lab(delay_ms=6, mirror=True) as lab:
        with record(lab.gateway, LAN.interface, pcap := Path(folder, "x"), snap_length=SNAP_LENGTH):
            _play(lab)
        CAPTURE.write_bytes(gzip.compress(pcap.read_bytes(), mtime=0))
    print(f"{CAPTURE}: {CAPTURE.stat().st_size:,} bytes")


def _play(lab):
    hosts = {name: lab.lan_host(name, number=number) for name, number in HOSTS.items()}
    www, control = lab.wan_host("www", number=80), lab.wan_host("control", number=99)
    leases = [f"dhcp-host={mac_of(host)},{host.ipv4}" for host in hosts.values()]
    leases += [f"dhcp-range={LAN.ipv4(0)},static,1h", "dhcp-authoritative", "leasefile-ro"]
    start_dnsmasq(lab.gateway, www, settings=leases)
    start_nginx(www, {"index.html": 4200})
    for name, host in hosts.items():
        take_lease(host, name.encode())
        host.run("curl", "-4", "--silent", f"http://www.{ZONE}/index.html")
    desk, files, _ = hosts.values()
    sshd = start_sshd(files, fail_delay=True)

    start_check_ins(desk, control, period=3, count=40, port=8443)
    time.sleep(70)
    desk.run("nmap", "-sS", "-n", "-p1-300", files.ipv4)
    time.sleep(3)
    words = [f"summer{2000 + number}" for number in range(WRONG_PASSWORDS)]
    listed = write_lines(desk.folder / "words", *words, PASSWORD)
    hydra = f"cd && hydra -I -l {USER} -P {listed} -t 4 {files.ipv4} ssh"
    desk.run("sh", "-c", hydra, timeout=200, check=False)
    sshd.login(desk, "id; uname -a; ls /", password=PASSWORD)
    start_shell(files, control, count=10, pace=3)
    time.sleep(45)


if __name__ == "__main__":
    main()
