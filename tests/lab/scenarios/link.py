"""What stays on the LAN's own link: ARP sweeps, and the benign chatter of devices."""

from tests.lab import LAN
from tests.lab.actors.player import dns_query
from tests.lab.scenarios.scans import nmap
from tests.lab.scenarios.scene import scenario
from tests.lab.serving import write_lines

MDNS, LLMNR, SSDP = "224.0.0.251", "224.0.0.252", "239.255.255.250"
BROADCAST = str(LAN.link_ipv4.broadcast_address)


@scenario("attack")
def arp_sweep(scene):
    """Unscored, because ARP makes no flow for a label to match."""
    scene.six = False
    scanner, absent, present = (scene.host(LAN) for _ in range(3))
    absent.run("sysctl", "--write", "net.ipv4.conf.all.arp_ignore=8")  # 8 means never answer
    targets = scene.lab.add_lan_addresses(present, scene.whole(3, 30))
    targets += scene.lab.add_lan_addresses(absent, scene.randint(100, 210))
    listed, rate = write_lines(scanner.folder / "targets", *targets), scene.whole(15, 500)
    scene.label("portscan", scanner.ipv4, str(LAN.link_ipv4), scored="no")
    with scene.recording(LAN) as running:
        if scene.in_turn(["arp-scan", "nmap"]) == "nmap":
            running.append(nmap(scene, scanner, rate, "-sn", "-PR", "-iL", listed))
        else:
            options = "--interface=eth0", f"--interval={1000 // rate}", f"--file={listed}"
            running.append(scene.start(scanner, "arp-scan", "--quiet", *options))


def announcements(scene):
    """A device's habits, each as its group, port, source port and message."""
    service = scene.choice(["_ipp", "_airplay", "_googlecast", "_smb"])
    netbios_name = "".join(scene.choices("ABCDEFGH", k=32))
    ssdp = f"* HTTP/1.1\r\nHOST: {SSDP}:1900\r\n"
    return [
        (MDNS, 5353, 5353, dns_query(f"{service}._tcp.local", 12).decode("latin-1")),
        (LLMNR, 5355, 0, dns_query(scene.choice(["wpad", "printer"]), 1).decode("latin-1")),
        (BROADCAST, 137, 137, dns_query(netbios_name, 32).decode("latin-1")),
        (SSDP, 1900, 0, f"M-SEARCH {ssdp}MX: 1\r\nST: ssdp:all\r\n\r\n"),
        (SSDP, 1900, 1900, f"NOTIFY {ssdp}USN: {'u' * scene.randint(150, 400)}\r\n\r\n"),
        (BROADCAST, scene.choice([138, 6666, 17500, 57621]), 0, "b" * scene.whole(40, 250)),
    ]


@scenario("benign", fast=True)
def lan_chatter(scene):
    """mDNS, LLMNR, NetBIOS, SSDP and vendors' beacons: repeated, and never answered."""
    devices = {scene.host(LAN): [] for _ in range(scene.randint(3, 8))}
    for device, sessions in devices.items():
        device.ip(*(f"address add {group}/32 dev eth0 autojoin" for group in (MDNS, LLMNR, SSDP)))
        for group, port, source_port, text in scene.sample(announcements(scene), 4):
            burst = [["say", text], ["wait", scene.around(0.01, 0.2)]] * scene.randint(1, 4)
            sessions += [
                [start, "udp", device.ipv4, group, port, burst, source_port]
                for start in scene.beats(scene.around(1, 15))
            ]
    with scene.recording(LAN) as running:
        running += [scene.play(device, sessions) for device, sessions in devices.items()]
