"""Serves /metrics and /healthz from threads of their own, so that no client can slow capture."""

import io
import re
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from nidsd.daemon.config.schema import Endpoint
from nidsd.features.errors import NidsdError

MAX_CLIENTS = 32  # at once, each with a thread; a further one ends the wait for the oldest
CLIENT_SECONDS = 10  # for a whole request, and again for each write
MAX_REQUEST_BYTES = 8192
END_OF_HEADERS = re.compile(rb"\n\r?\n")
POLL_SECONDS = 0.25  # the longest that the end of serving takes
TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


class MetricsServer(socketserver.ThreadingTCPServer):
    """An HTTP server. It binds at once, so that a taken port is found before a file is touched."""

    allow_reuse_address = True
    daemon_threads = True
    block_on_close = False
    request_queue_size = MAX_CLIENTS
    registry: CollectorRegistry
    is_healthy: Callable[[], bool]

    def __init__(self, endpoint: Endpoint) -> None:
        self.address_family = socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET
        self._clients: list[socket.socket] = []
        self._lock = threading.Lock()
        self._places = threading.Semaphore(MAX_CLIENTS)
        self._rendering = threading.Lock()
        try:
            super().__init__(endpoint, Handler)
        except OSError as error:
            hint = "choose another with --metrics HOST:PORT, or --metrics off"
            raise NidsdError(f"metrics on {endpoint}: {error.strerror}; {hint}") from None
        self.endpoint = Endpoint(endpoint.host, self.socket.getsockname()[1])

    @contextmanager
    def serving(self, metrics: Collector, is_healthy: Callable[[], bool]) -> Iterator[None]:
        self.registry, self.is_healthy = CollectorRegistry(), is_healthy
        self.registry.register(metrics)
        ProcessCollector(registry=self.registry)
        threading.Thread(target=self.serve_forever, args=[POLL_SECONDS], daemon=True).start()
        try:
            yield
        finally:
            self.shutdown()
            self.server_close()

    def render(self) -> bytes:
        """One at a time, so that capture competes with one thread for the interpreter."""
        with self._rendering:
            return generate_latest(self.registry)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        with self._lock:
            self._clients.append(request)
            if len(self._clients) > MAX_CLIENTS:
                with suppress(OSError):  # a request that has come whole is still answered
                    self._clients.pop(0).shutdown(socket.SHUT_RD)
        self._places.acquire()
        return True

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            if request in self._clients:
                self._clients.remove(request)
        super().shutdown_request(request)
        self._places.release()


class Handler(BaseHTTPRequestHandler):
    """One client's request."""

    server: MetricsServer
    timeout = CLIENT_SECONDS

    def handle(self) -> None:
        with suppress(OSError):  # the client left, or is too slow
            head = self._read_head()
            if END_OF_HEADERS.search(head):
                self.rfile.close()
                self.rfile = io.BytesIO(head)
                super().handle()
            elif len(head) == MAX_REQUEST_BYTES:
                self.wfile.write(b"HTTP/1.0 431 Request Header Fields Too Large\r\n\r\n")

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, self.server.render())
        elif path != "/healthz":
            self._answer(HTTPStatus.NOT_FOUND, b"try /metrics or /healthz\n")
        elif self.server.is_healthy():
            self._answer(HTTPStatus.OK, b"ok\n")
        else:
            self._answer(
                HTTPStatus.SERVICE_UNAVAILABLE, b"the pipeline is stuck, or an output broken\n"
            )

    def version_string(self) -> str:
        return "nidsd"

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""

    def _read_head(self) -> bytes:
        """The request line and headers. http.server would take 6 MB of them, at any pace."""
        head, deadline = b"", time.monotonic() + CLIENT_SECONDS
        while len(head) < MAX_REQUEST_BYTES and not END_OF_HEADERS.search(head):
            self.connection.settimeout(max(deadline - time.monotonic(), 0))
            if not (more := self.connection.recv(MAX_REQUEST_BYTES - len(head))):
                break
            head += more
        self.connection.settimeout(CLIENT_SECONDS)
        return head

    def _answer(self, status: HTTPStatus, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", TEXT_FORMAT)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
