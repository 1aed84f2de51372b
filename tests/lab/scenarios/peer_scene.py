"""A scene of many peers. Every server is drawn here, so that no accident tells its label."""

import itertools
import math
import shlex

from tests.lab import LAN, WAN, Lab
from tests.lab.addresses import GATEWAY_NUMBER
from tests.lab.certificates import KEYS, make_chain
from tests.lab.scenarios.scene import Scene
from tests.lab.servers import start_dnsmasq, start_sshd
from tests.lab.sites import Site

OUTSIDE = WAN.ranges[0]
ENDINGS = "test", "example"
LIFETIMES = 20, 60, 60, 300, 300, 300, 600, 1800, 3600, 14400
ODD_PORTS = 80, 443, 1443, 4443, 4444, 5222, 8000, 8080, 8443, 8443, 8888, 9001
USUAL_SECONDS = 200


class PeerScene(Scene):
    """Whole frames of IPv4, as a mirror port of the LAN sees them, with offloads off."""

    snap_length = 1514

    def _draw_conditions(self, scenario):
        self._scale = self.seconds / USUAL_SECONDS
        self.seconds *= self.uniform(0.75, 1.2)
        self.six, self._side = False, LAN
        self._records, self._planned, self._taken, self._sshds = [], [], set(), {}
        each_way = self.around(5, 150) / 2
        self.lab = Lab(
            mirror=True,
            loss=self.choice([0, 0, 0.001, 0.005]),
            delay_ms=round(each_way, 1),
            jitter_ms=round(each_way / 20, 1),
            time_limit=2 * self.seconds + 600,
        )

    def chance(self, share):
        return self.random() < share

    def several(self, count):
        """A short scene has fewer of everything."""
        return range(math.ceil(count * self._scale))

    def add_hosts(self):
        self.devices = [self.host(LAN) for _ in self.several(8)]
        for device in self.devices:
            device.use_resolver(LAN.ipv4(GATEWAY_NUMBER))
        self._inside = [self.host(LAN) for _ in self.several(2)]
        self._outside = self.host(WAN, [str(OUTSIDE)])

    def site(self, port, *, tls=False, odd=0.12, named=0.9, chain=0.85, inside=0.08):
        """A new server. The numbers are the chances of an odd port, a name, and so on."""
        if self.chance(inside):
            host = self.choice(self._inside)
            (address,) = self.lab.add_lan_addresses(host, 1)
            named, chain = named / 2, chain / 2
        else:
            host = self._outside
            address = self._unused(lambda: str(OUTSIDE[self.randrange(1, 2**17 - 1)]))
        if self.chance(odd):
            port = self.choice(ODD_PORTS) if self.chance(0.6) else self.randint(1024, 65535)
        site = Site(host, address, port, self._publish(address) if self.chance(named) else "")
        if tls:
            site.tls = "TLSv1.3" if self.chance(0.85) else "TLSv1.2"
            site.tickets = self.choice([0, 1, 2, 2])
            links = self._chain(site) if self.chance(chain) else self._self_signed(site)
            site.certificate, site.key = make_chain(host.new_folder("tls"), links)
        return site

    def ssh_site(self, **chances):
        """A new SSH server, and the options with which ssh reaches it as `server`."""
        site = self.site(22, **chances)
        if site.host not in self._sshds:
            self._sshds[site.host] = start_sshd(site.host)
        match = f"ip daddr {site.address} tcp dport {site.port}"
        site.host.add_rule("nat", "prerouting priority dstnat", f"{match} redirect to :22")
        config = self._sshds[site.host].client_config
        return site, f"-F {config} -oHostName={site.target} -oPort={site.port}"

    def plan(self, label, technique, sites, command, *, latest=0.3, proto="tcp"):
        """Let a device run a command or a script, from a moment in the scene's `latest` share."""
        device = self.choice(self.devices)
        script = command if isinstance(command, str) else shlex.join(map(str, command))
        self._planned.append((device, f"sleep {self.uniform(0, latest * self.seconds)}; {script}"))
        for site in sites:
            columns = {"proto": proto, "victim_port": site.port, "technique": technique}
            self.label(label, device.ipv4, site.address, **columns)

    def record(self):
        zones = [f"local=/{ending}/" for ending in ENDINGS]
        start_dnsmasq(self.lab.gateway, settings=zones + self._records)
        with self.recording() as running:
            for device, script in self._planned:
                running.append(self.start(device, "bash", "--norc", "-c", script))

    def _unused(self, draw):
        while (drawn := draw()) in self._taken:
            pass
        self._taken.add(drawn)
        return drawn

    def _word(self):
        syllables = range(self.randint(2, 5))
        return "".join(self.choice("bcdfgklmnprstvz") + self.choice("aeiou") for _ in syllables)

    def _publish(self, address):
        """Give the address a name in a domain of its own, perhaps by way of aliases."""
        prefix = self.choice(["", "", "www.", "api.", "cdn.", "app.", f"{self._word()}."])
        names = [
            f"{start}{self._unused(self._word)}.{self.choice(ENDINGS)}"
            for start in (prefix, "edge.", "e1.")[: self.choice([1, 1, 1, 2, 2, 3])]
        ]
        for alias, name in itertools.pairwise(names):
            self._records.append(f"cname={alias},{name},{self.choice(LIFETIMES)}")
        self._records.append(f"host-record={names[-1]},{address},{self.choice(LIFETIMES)}")
        return names[0]

    def _self_signed(self, site):
        return [(site.target, self.choice([*KEYS, "rsa2048", "p256"]), self.choice([0, 0, 100]))]

    def _chain(self, site):
        issuers = [
            (self._word(), self.choice(["rsa2048", "rsa4096", "p384"]), self.randint(200, 500))
            for _ in range(self.choice([2, 2, 3]))
        ]
        return [*issuers, (site.target, self.choice(["rsa2048", "p256"]), self.whole(450, 1800))]
