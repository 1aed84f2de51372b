"""The checks that every request passes before any route sees it."""

import hashlib
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nidsd.features.addresses import is_loopback

MAX_BODY = 16_384
COOKIE_SECONDS = 30 * 86_400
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
        # A browser shares cookies among a host's ports, where several consoles may be tunnelled.
        self._cookie = f"nidsd-{hashlib.sha256(token.encode()).hexdigest()[:8]}"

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
        if is_reading and self._is_token(request.query_params.get("token", "")):
            return self._welcome()
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer" and self._is_token(given)
        if not is_bearer and not self._is_token(request.cookies.get(self._cookie, "")):
            advice = "Open the link that this prints: sudo nidsd console --link\n"
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
        if not (is_reading or is_bearer or origin):
            return PlainTextResponse("A change needs an Origin header.\n", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY:
            return PlainTextResponse(f"Give a Content-Length of at most {MAX_BODY}.\n", 413)
        return None

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token.encode())

    def _welcome(self) -> Response:
        response = RedirectResponse("/", 303)
        response.set_cookie(
            self._cookie, self._token, COOKIE_SECONDS, httponly=True, samesite="strict"
        )
        return response
