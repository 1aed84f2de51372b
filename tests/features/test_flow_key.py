from ipaddress import ip_address

import pytest
from communityid import CommunityID, FlowTuple

from nidsd.features.flow_key import FlowKey


@pytest.mark.parametrize("hosts", [("10.0.0.1", "10.0.0.2"), ("fd00::1", "fd00::2"), ("::1",) * 2])
@pytest.mark.parametrize("order", [1, -1])
def test_community_id_is_the_reference_packages(hosts, order):
    one, other = hosts[::order]
    cases = [(protocol, (), (kind, 3)) for protocol in (1, 58) for kind in range(256)]
    cases += [(protocol, ports, ()) for protocol in (6, 17, 132) for ports in ((9, 80), (80, 0))]
    for protocol, ports, kinds in [*cases, (2, (), ()), (47, (), ())]:
        first, second = ports or (0, 0)
        key = FlowKey(ip_address(one), first, ip_address(other), second, protocol, *kinds)
        theirs = CommunityID().calc(FlowTuple(protocol, one, other, *ports, *kinds))
        assert key.community_id == theirs
