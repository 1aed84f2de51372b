"""The table of what each device talks to."""

from ipaddress import ip_address

from nidsd.daemon.config.schema import Config
from nidsd.daemon.inventory.peers import MAX_OF_A_DEVICE
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.needs import Needs
from tests.messages import visit
from tests.running import feed
from tests.traffic import in_order


class Keeper(Sink):
    needs = Needs.SIGHTINGS

    def follow(self, inventory):
        self.inventory = inventory


def contacts_by_server(*visits):
    keeper = Keeper()
    with Pipeline(Config(threads=1), [], [keeper]) as pipeline:
        feed(pipeline.meter, in_order(*visits))
        pipeline.finish()
    return {peer.server: peer.contacts for peer in keeper.inventory.records().peers}


def test_an_evicted_peer_that_is_used_again_comes_back():
    servers = [str(ip_address("11.0.0.1") + 256 * number) for number in range(MAX_OF_A_DEVICE + 1)]
    visits = [visit(at, server) for at, server in enumerate(servers)]
    assert servers[0] not in contacts_by_server(*visits)
    assert contacts_by_server(*visits, visit(2000, servers[0]))[servers[0]] == 1


def test_a_nameless_server_is_written_as_python_writes_it():
    """As it stands in a stored state."""
    servers = [
        "2001:db8::1",
        "2001:db8:0:1:1:1:1:1",
        "2001:0:0:1::",
        "2001:db8::1:0:0:1",
        "::b00:1",
    ]
    visits = [visit(at, server, client="fd00::5") for at, server in enumerate(servers)]
    assert list(contacts_by_server(*visits)) == servers
