"""A sealed network of namespaces in which real servers and tools make traffic. Needs root.

with Lab(nat=True) as lab:
    client, server = lab.lan_host("client"), lab.wan_host("server")
    start_nginx(server)
    with record(lab.gateway, LAN.interface, "fetch.pcap"):
        client.run("curl", f"http://{server.ipv4}/")
"""

from tests.lab.addresses import LAN, WAN
from tests.lab.network import Host, Lab
from tests.lab.process import LabError, Process, wait_until
from tests.lab.recorder import record

__all__ = ["LAN", "WAN", "Host", "Lab", "LabError", "Process", "record", "wait_until"]
