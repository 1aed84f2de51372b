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
from nidsd.daemon.console import actions, history, packets, pages
from nidsd.daemon.console.guard import Guard
from nidsd.daemon.console.marks import Marks
from nidsd.daemon.console.visits import NotFoundError, Page, Visit, link, zone_in
from nidsd.daemon.escaping import printable
from nidsd.daemon.outputs.report.templating import TEMPLATES, ZONE, environment
from nidsd.daemon.state.access import ask_for_history, ask_for_news, is_in_use, opened
from nidsd.daemon.state.schema import FILE_NAME
from nidsd.daemon.state.sensors import fleet
from nidsd.features.errors import NidsdError, UsageError

View = Callable[[Visit], Page]
Action = Callable[[Visit], str]

HERE = Path(__file__).parent
PAGES: dict[str, View] = {
    "/": pages.overview,
    "/find": pages.find,
    "/incidents": pages.incidents,
    "/leads": pages.leads,
    "/findings/{id}": pages.finding,
    "/devices": pages.devices,
    "/devices/{id}": pages.device,
    "/history": history.page,
    "/mutes": pages.mute_list,
    "/sensors": pages.sensors,
}
ACTIONS: dict[str, Action] = {
    "/findings/{id}/ack": actions.acknowledge,
    "/devices/{id}": actions.label,
    "/devices/{id}/ack": actions.acknowledge_story,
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
        Route("/findings/{id}/packets", console.download),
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
        ZONE.set(zone_in(request.headers.get("time-zone", "")))  # for this request alone
        response = self._page(view, {**request.query_params, **request.path_params})
        # Both are for the next refresh. The history costs a write, so a refresh never asks for it.
        if view is not history.page:
            response.background = BackgroundTask(ask_for_news, self._folder)
        elif request.query_params.get("q") and "refreshing" not in request.headers:
            response.background = BackgroundTask(ask_for_history, self._folder)
        return response

    def download(self, request: Request) -> Response:
        id = request.path_params["id"]
        if (content := packets.content_of(self._folder, id)) is None:
            return PlainTextResponse("No packets of it are kept.\n", 404)
        headers = {"Content-Disposition": f'attachment; filename="{id}.pcap"'}
        return Response(content, headers=headers, media_type="application/vnd.tcpdump.pcap")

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
                place = action(Visit(state, wall_clock(), fields, self._folder))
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
                visit = Visit(state, now, fields, self._folder)
                known: dict[str, object] = {"sensors": sensors, "hub": hub}
                known |= {"chosen": visit.scope.sensor}
                known |= {"link": visit.link, "marks": Marks(state, now)}
                page = view(visit)
        except NotFoundError as error:
            return self._render(_problem("Not found", error), 404, **known)
        except NidsdError as error:
            with suppress(OSError):
                if not (self._folder / FILE_NAME).exists():
                    advice = f"This page fills when nidsd runs with --state {self._folder}"
                    return self._render(_problem("There is no state yet", advice), 503)
            return self._render(_problem("The state cannot be read", error), 503)
        return self._render(page, status, **known, fields=fields, **more)

    def _render(self, page: Page, status: int, **more: object) -> Response:
        usual = {"now": wall_clock(), "sensors": None, "hub": None, "chosen": "", "refreshes": True}
        values = usual | {"link": link, "zone": str(ZONE.get())} | more | dict(page.values)
        return HTMLResponse(self._templates.get_template(page.template).render(values), status)


def _problem(title: str, cause: object) -> Page:
    return Page("problem.html", {"title": title, "cause": str(cause)})
