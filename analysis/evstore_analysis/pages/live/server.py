"""The server. It listens on loopback, and answers only requests that name it and carry its token."""

import asyncio
import secrets
import socket
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import psutil
import uvicorn
from markupsafe import Markup
from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from evstore import BadInput, EvstoreError
from evstore.store.opening import Where
from evstore_analysis.pages.live.screens import Screens
from evstore_analysis.pages.live.snapshots import Snapshots
from evstore_analysis.pages.rendering import Links, compile_templates, static
from evstore_analysis.pages.vega import vega_script

_HOST, _TIDY_S, _ADDRESS_BYTES = "127.0.0.1", 0.2, 2**20
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline';"
    " img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class PageServer:
    """The page for these stores, on a port that is free unless one is given. `serve` answers until `stop`."""

    def __init__(self, dbs: Sequence[Where], port: int | None, warn: Callable[[str], None]) -> None:
        link, self._snapshots = Links(secrets.token_urlsafe(24)), Snapshots(dbs, warn)
        screens = Screens(self._snapshots, link)
        screens.prepare()
        compile_templates()
        routes = _routes(screens, self._snapshots)
        try:
            self._socket = socket.create_server((_HOST, port or 0))
        except OSError as error:
            raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Leave out --port.") from None
        port = self._socket.getsockname()[1]
        self.address = f"http://{_HOST}:{port}{link('')}"
        app = _guarded(Starlette(routes=routes, lifespan=self._lifespan), port, str(link.token))
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                log_level="warning",
                access_log=False,
                ws="none",
                http="h11",
                proxy_headers=False,
                h11_max_incomplete_event_size=_ADDRESS_BYTES,
                timeout_graceful_shutdown=1,
            )
        )

    def serve(self) -> None:
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        async def tidy() -> None:
            while True:
                await asyncio.sleep(_TIDY_S)
                self._snapshots.tidy()

        task = asyncio.create_task(tidy())
        yield
        task.cancel()
        self._snapshots.tidy(everything=True)


def _routes(screens: Screens, snapshots: Snapshots) -> list[Route]:
    def screen(path: str, show: Callable[[QueryParams], Markup]) -> Route:
        def respond(request: Request) -> Response:
            try:
                text, status = show(request.query_params), 200
            except EvstoreError as error:
                text, status = screens.page("error", request.query_params, error=str(error)), 400
            headers = _HEADERS | {"Cache-Control": "no-cache"}
            return Response(text.encode(errors="replace"), status, headers, "text/html")

        return Route(path, respond)

    def file(name: str, text: str) -> Route:
        # The token is new at each start, so an address never names two versions.
        headers = _HEADERS | {"Cache-Control": "private, max-age=86400, immutable"}
        kind = "text/css" if name.endswith(".css") else "text/javascript"
        return Route(f"/{name}", lambda _: Response(text, 200, headers, kind))

    async def pulse(_: Request) -> Response:
        """`busy` says that no processor has been free since the last pulse, so a refresh would slow a run."""
        cores = psutil.cpu_count() or 1
        is_busy = cores * (1 - psutil.cpu_percent() / 100) < 0.5
        try:
            stamp = snapshots.stamp()
        except BadInput:
            stamp = None
        return JSONResponse(
            {"stamp": stamp, "busy": is_busy, "cores": cores, "spentMs": 1000 * time.process_time()},
            headers={"Cache-Control": "no-store"},
        )

    shown = (screens.run, screens.panel, screens.candidate, screens.compare, screens.sql)
    return [
        screen("/", screens.runs),
        *(screen(f"/{show.__name__}", show) for show in shown),
        *(file(name, static(name)) for name in ("page.css", "page.js", "live.js")),
        file("vega.js", vega_script()),
        Route("/pulse", pulse),
    ]


def _guarded(app: ASGIApp, port: int, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        request = Request(scope)
        # Any port will do, as a tunnel may change it. The name is what a rebinding site cannot give.
        if request.headers.get("host", "").partition(":")[0] not in (_HOST, "localhost"):
            refusal = f"This page answers only as {_HOST}:{port} or localhost:{port}."
        elif not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
            refusal = "This address lacks the token. Open the one that `evstore ui` printed."
        else:
            return await app(scope, receive, send)
        return await PlainTextResponse(refusal, 403, _HEADERS)(scope, receive, send)

    return guard
