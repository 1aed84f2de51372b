"""A NATS server, and a connection to it. Its URL holds a password, so it is never shown."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import unquote, urlsplit

from nats.aio.client import Client
from nats.errors import SecureConnWantedError
from nats.js.errors import APIError, NoStreamResponseError

from nidsd.daemon.config.schema import Config, Endpoint
from nidsd.features.addresses import is_loopback
from nidsd.features.errors import UsageError

DEFAULT_PORT = 4222
CONNECT_SECONDS, ANSWER_SECONDS, CLOSING_SECONDS = 5, 10, 1
RETRY_SECONDS = 0.5, 1, 2, 5

# nats-py's way of starting TLS draws a harmless warning at the end of each connection.
logging.getLogger("asyncio").setLevel(logging.ERROR)


class Broker:
    """The server that a setting names. Making it checks the settings, and connects to nothing."""

    def __init__(self, config: Config, setting: str) -> None:
        try:
            url = urlsplit(getattr(config, setting))
            self.endpoint = Endpoint(url.hostname or "", url.port or DEFAULT_PORT)
            is_valid = url.scheme in ("nats", "tls") and bool(url.hostname)
        except ValueError:
            is_valid = False
        if not is_valid or url.path.strip("/") or url.query or url.fragment or "," in str(self):
            raise UsageError(
                f"{setting}: expected one URL like tls://USER:PASSWORD@HOST:{DEFAULT_PORT}, with"
                " any / ? # or @ in the password percent-encoded"
            )
        self._user, self._password = (one and unquote(one) for one in (url.username, url.password))
        self._tls = _trusting(config.nats_ca) if url.scheme == "tls" or config.nats_ca else None
        if not (self._tls or config.nats_plain or is_loopback(self.endpoint.host)):
            raise UsageError(
                f"{setting}: nats:// would cross the network to {self} unencrypted; use tls://,"
                " or within a VPN give --nats-plain"
            )

    @property
    def has_secret(self) -> bool:
        return bool(self._user)

    def __str__(self) -> str:
        return str(self.endpoint)

    @asynccontextmanager
    async def connected(self, name: str) -> AsyncIterator[Client]:
        """One connection, which never renews itself: its user knows what is to be sent again."""
        client, errors = Client(), list[Exception]()

        async def note(error: Exception) -> None:
            if ".progress" not in str(error):  # a refused question does not end the connection
                errors[:] = [error]

        try:
            await client.connect(
                f"nats://{self}",
                name=name,
                tls=self._tls,
                user=self._user if self._password else None,
                password=self._password,
                token=None if self._password else self._user,
                error_cb=note,
                connect_timeout=CONNECT_SECONDS,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
            )
            yield client
        except Exception as error:
            # A refusal comes as a note, and then as a request that was never answered.
            raise errors[0] if errors else error from None
        finally:
            with suppress(Exception):
                await asyncio.wait_for(client.close(), CLOSING_SECONDS)


def server_id(client: Client) -> str:
    """It is new at each start of the server. nats-py has no public way to it."""
    return str(client._server_info["server_id"])


def retry_seconds(failures: int) -> float:
    return RETRY_SECONDS[min(failures, len(RETRY_SECONDS)) - 1]


def cause_of(error: Exception) -> str:
    text = str(error).removeprefix("nats: ").strip("'").lower()
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); check nats_ca"
    if isinstance(error, SecureConnWantedError):
        return "it offers no TLS"
    if isinstance(error, NoStreamResponseError):
        return "it has no stream for this sensor; start nidsd hub, which makes it"
    if isinstance(error, APIError):
        return error.description or "it does not run JetStream"
    if isinstance(error, TimeoutError):
        return "it does not answer"
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused"
    if "authorization violation" in text:
        return "it refuses the user or the password"
    if "permissions violation" in text:
        return f"{text}; a sensor's name must be its user's"
    return getattr(error, "strerror", None) or text or type(error).__name__


def _trusting(path: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=path)
    except ssl.SSLError:
        raise UsageError(f"nats_ca: {path} holds no certificate in PEM") from None
    except OSError as error:
        raise UsageError(f"nats_ca: {path}: {error.strerror}") from None
