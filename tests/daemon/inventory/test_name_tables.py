"""The tables of names hold what was used lately, however much else passes through them."""

from nidsd.daemon.inventory.server_names import MAX_NAMES
from tests.messages import CLOUD, STRANGER, lookup, visit
from tests.traffic import in_order, pcap


def test_a_name_in_use_outlasts_a_flood_of_others_and_an_unused_one_is_forgotten(flows):
    packets = lookup(0, "used.example.com", CLOUD) + lookup(0, "unused.example.com", STRANGER)
    packets += visit(1, CLOUD)
    for number in range(MAX_NAMES // 2):
        addresses = (f"11.{number >> 8}.{number & 255}.{last}" for last in range(4))
        packets += lookup(9 + number / 100, f"www.site{number}.example", *addresses)
    packets += visit(400, CLOUD) + visit(401, STRANGER) + visit(402, "11.63.255.3")
    rows = flows(pcap(in_order(packets)), "--flow-names", "--model", "none")
    names = {row["dst_addr"]: row["server_name"] for row in rows if row["dst_port"] == 443}
    assert names == {
        CLOUD: "used.example.com",
        STRANGER: "",
        "11.63.255.3": "www.site16383.example",
    }
