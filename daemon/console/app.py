"""The routes. Each request is one transaction of the state, and ends in a page or a redirect."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.console import actions, pages
from nidsd.daemon.console.guard import Guard
from nidsd.daemon.console.pages import NotFoundError, Page, Visit
from nidsd.daemon.escaping import printable
from nidsd.daemon.outputs.report.templating import TEMPLATES, environment
from nidsd.daemon.state.access import ask_for_news, is_in_use, opened
from nidsd.daemon.state.schema import FILE_NAME
from nidsd.daemon.state.sensors import fleet
from nidsd.features.errors import NidsdError, UsageError

View = Callable[[Visit], Page]
Action = Callable[[Visit], str]

HERE = Path(__file__).parent
PAGES: dict[str, View] = {
    "/": pages.overview,
    "/incidents": pages.incidents,
    "/leads": pages.leads,
    "/findings/{id}": pages.finding,
    "/devices": pages.devices,
    "/devices/{id}": pages.device,
    "/mutes": pages.mute_list,
    "/sensors": pages.sensors,
}
ACTIONS: dict[str, Action] = {
    "/devices/{id}": actions.label,
    "/mutes": actions.mute,
    "/mutes/{id}/undo": actions.unmute,
}


def application(folder: Path, token: str) -> ASGIApp:
    console = Console(folder)
    routes = [
        *(Route(path, partial(console.show, view)) for path, view in PAGES.items()),
        *(
            Route(path, partial(console.act, action), methods=["POST"])
            for path, action in ACTIONS.items()
        ),
        Route("/style.css", console.stylesheet),
        Mount("/static", StaticFiles(directory=HERE / "static")),
    ]
    return Guard(Starlette(routes=routes), token)


class Console:
    """The endpoints, over one state folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._templates = folder, environment(HERE / "templates")

    def stylesheet(self, _: Request) -> Response:
        return Response((TEMPLATES / "style.css").read_bytes(), media_type="text/css")

    def show(self, view: View, request: Request) -> Response:
        return self._page(view, {**request.query_params, **request.path_params})

    async def act(self, action: Action, request: Request) -> Response:
        with suppress(ClientDisconnect):
            form = parse_qsl((await request.body()).decode(errors="replace"))
            fields = dict(form) | request.path_params
            is_brief = request.headers.get("prefer") == "return=minimal"
            return await run_in_threadpool(self._change, action, fields, is_brief)
        return Response(status_code=400)

    def _change(self, action: Action, fields: dict[str, str], is_brief: bool) -> Response:
        """`is_brief` is for session.js, which stays on the form's page until the change is made."""
        try:
            with opened(self._folder, to_write=True) as state:
                place = action(Visit(state, wall_clock(), fields))
        except NidsdError as error:
            is_usage = isinstance(error, UsageError)
            if is_brief:
                text = f"Nothing was {'muted' if action is actions.mute else 'changed'}: {error}"
                return PlainTextResponse(printable(text), 400 if is_usage else 503)
            if is_usage and action is actions.mute:  # the form again, as it was filled in
                return self._page(pages.mute_list, fields, 400, refusal=str(error))
            page = _problem("Nothing was changed", error)
            return self._render(page, 400 if is_usage else 503, refreshes=False)
        return RedirectResponse(place, 204 if is_brief else 303)

    def _page(self, view: View, fields: dict[str, str], status: int = 200, **more: str) -> Response:
        now = wall_clock()
        try:
            with opened(self._folder) as state:
                sensors, hub = fleet(state, now, is_in_use(self._folder))
                known = {"sensors": sensors, "hub": hub, "chosen": fields.get("sensor", "")}
                page = view(Visit(state, now, fields))
        except NotFoundError as error:
            return self._render(_problem("Not found", error), 404, **known)
        except NidsdError as error:
            with suppress(OSError):
                if not (self._folder / FILE_NAME).exists():
                    advice = f"This page fills when nidsd runs with --state {self._folder}"
                    return self._render(_problem("There is no state yet", advice), 503)
            return self._render(_problem("The state cannot be read", error), 503)
        response = self._render(page, status, **known, fields=fields, **more)
        response.background = BackgroundTask(ask_for_news, self._folder)  # for the next refresh
        return response

    def _render(self, page: Page, status: int, **more: object) -> Response:
        usual = {"now": wall_clock(), "sensors": None, "hub": None, "chosen": "", "refreshes": True}
        values = usual | more | dict(page.values)
        return HTMLResponse(self._templates.get_template(page.template).render(values), status)


def _problem(title: str, cause: object) -> Page:
    return Page("problem.html", {"title": title, "cause": str(cause)})
