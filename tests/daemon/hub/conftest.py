import pytest

from tests.daemon.hub.running import Hub, Server
from tests.daemon.hub.sites import Direct
from tests.webhook import Webhook


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path, "north", "south")
    yield server
    server.process.kill()


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def hub(server, webhook, tmp_path):
    hub = Hub(server, tmp_path / "hub", "--notify", webhook.url)
    yield hub
    hub.process.kill()


@pytest.fixture
def direct(tmp_path):
    hub = Direct(tmp_path / "hub")
    yield hub
    hub.store.close()
