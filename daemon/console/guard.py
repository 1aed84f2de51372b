"""The checks that every request passes before any route sees it.

The token counts only in an Authorization header. No cookie does, because a browser sends it to
every port of a host, and whoever listens there could send it on.
"""

import re
import secrets
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nidsd.features.addresses import is_loopback

MAX_BODY = 16_384
PUBLIC = re.compile(r"/style\.css|/static/\w+\.\w+")  # the same in every console
OLD_COOKIE = re.compile("nidsd-[0-9a-f]{8}")  # in which 0.2.0 left the token, for every port to get
ADVICE = (
    "Open the link that this prints: sudo nidsd console --link\n"
    "If the console was started with --state or --listen, give the same again.\n"
)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a form's Origin would be null
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware that refuses all but the owner's requests, and adds the security headers."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._entrance = (Path(__file__).parent / "static/entrance.html").read_bytes()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._own_answer(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _own_answer(self, request: Request) -> Response | None:
        headers, is_reading = request.headers, request.method in ("GET", "HEAD")
        host, origin = headers.get("host", ""), headers.get("origin")
        # Any port, for a tunnel's sake. Any other name may have been rebound to loopback.
        name = re.fullmatch(r"(?:\[(.+)\]|([^:]+))(?::\d+)?", host)
        if not name or not is_loopback(name[1] or name[2]):
            return PlainTextResponse("Open the console by a loopback address.\n", 421)
        if origin not in (None, f"http://{host}"):
            return PlainTextResponse("This request came from another site.\n", 403)
        if is_reading and PUBLIC.fullmatch(request.scope["path"]):
            return None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not self._is_token(given):
            return self._refusal(request, is_reading)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY:
            return PlainTextResponse(f"Give a Content-Length of at most {MAX_BODY}.\n", 413)
        return None

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token.encode())

    def _refusal(self, request: Request, is_reading: bool) -> Response:
        """A browser gets the page whose script asks again, with the token."""
        challenge = {"WWW-Authenticate": "Bearer"}
        if not is_reading or "text/html" not in request.headers.get("accept", ""):
            return PlainTextResponse(ADVICE, 401, challenge)
        is_link = self._is_token(request.query_params.get("token", ""))
        response = HTMLResponse(self._entrance, 200 if is_link else 401, challenge)
        for name in filter(OLD_COOKIE.fullmatch, request.cookies):
            response.delete_cookie(name)
        return response
