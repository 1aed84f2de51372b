"""Where the `cic` layout differs from Java CICFlowMeter on purpose, as docs/flow-files.md lists."""

from tests.running import pick
from tests.traffic import CLIENT, SERVER, conversation, icmp, pcap


def test_a_flow_ends_with_its_first_fin(flows):
    (row,) = flows(pcap(conversation()), "--flow-format", "cic")
    columns = "FIN Flag Count", "Total Fwd Packet", "Total Bwd packets", "Flow Duration"
    assert pick(row, *columns) == (1, 4, 2, 50_000)


def test_icmp_has_its_protocol_and_payload(flows):
    packets = [icmp(0, CLIENT, SERVER, payload=56), icmp(1, SERVER, CLIENT, kind=0, payload=56)]
    (row,) = flows(pcap(packets), "--flow-format", "cic")
    columns = "Protocol", "Src Port", "Dst Port", "Total Length of Fwd Packet", "Fwd Header Length"
    assert pick(row, *columns) == (1, 0, 0, 56, 8)
