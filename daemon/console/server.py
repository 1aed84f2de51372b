"""The HTTP server, with bounds on its connections."""

import asyncio
import gc
import os
import signal
import socket
from collections.abc import Callable
from typing import cast

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from nidsd.daemon.config.schema import Endpoint
from nidsd.features.errors import NidsdError

MAX_CONNECTIONS = 64
CONNECTION_SECONDS = 30  # each carries one request
MAX_HEAD = 16_384
GC_THRESHOLD = 5000  # each page leaves cycles, and at the program's own they would pile up to 50 MB


class BoundedConnection(H11Protocol):
    """A connection with a deadline. The oldest gives way, so idle ones lock nobody out."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        others = cast(set[BoundedConnection], self.connections)
        if len(others) >= MAX_CONNECTIONS:
            oldest = min(others, key=lambda other: other._cutoff.when())
            others.remove(oldest)
            oldest.transport.abort()
        self._cutoff: asyncio.TimerHandle = self.loop.call_later(
            CONNECTION_SECONDS, transport.abort
        )
        super().connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._cutoff.cancel()
        super().connection_lost(exc)


def serve(app: ASGIApp, endpoint: Endpoint, on_listening: Callable[[Endpoint], None]) -> None:
    """Until SIGTERM or SIGINT."""
    config = uvicorn.Config(
        app,
        http=BoundedConnection,
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,  # it would hold the token
        proxy_headers=False,
        server_header=False,
        headers=[("Connection", "close")],
        backlog=2 * MAX_CONNECTIONS,
        h11_max_incomplete_event_size=MAX_HEAD,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    for number in signal.SIGTERM, signal.SIGINT:  # uvicorn raises it again once it has stopped
        signal.signal(number, server.handle_exit)
    family = socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET
    try:
        listener = socket.create_server(endpoint, family=family)
    except OSError as error:
        raise NidsdError(f"cannot listen on {endpoint}: {os.strerror(error.errno or 0)}") from None
    with listener:
        on_listening(Endpoint(*listener.getsockname()[:2]))
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        server.run([listener])
