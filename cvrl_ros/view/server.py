"""Serves the page on 127.0.0.1, and keeps each open copy of it up to date over a WebSocket.

A page answers every frame that it has drawn, and gets no more than a few ahead of that. So a slow page is shown the
present less often, and never falls behind.
"""

import asyncio
import errno
import json
import logging
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from cvrl_ros.errors import JobFailed
from cvrl_ros.storage.validation import Schema
from cvrl_ros.system.stop_switch import Outcome, press_switches
from cvrl_ros.system.stop_words import EMERGENCY_ADVICE, NOTHING_TO_STOP, describe_stop
from cvrl_ros.view.drawing import Drawing, RowFeed
from cvrl_ros.view.snapshot import Snapshot, Source

# The same port each time suits `ssh -L`, and lets an open page find the next run.
_PORTS = range(8470, 8490)
_FRAME_SECONDS = 0.03
_IDLE_SECONDS = 0.1
_MOST_FRAMES_AHEAD = 5
_MOST_REQUEST_BYTES = 1000
# A tunnel may have another port. Any other name is a site that has pointed its DNS at us.
_OWN_HOST = re.compile(r'(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?')
_FILES = {
    '/': ('live.html', 'text/html'),
    '/live.css': ('live.css', 'text/css'),
    '/live.js': ('live.js', 'text/javascript'),
}
_HEADERS = {
    'Content-Security-Policy': (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    'X-Content-Type-Options': 'nosniff',
    'Cache-Control': 'no-store',
}

_Number = Annotated[float, Field(allow_inf_nan=False)]


class _Request(Schema):
    """All that a page can ask for."""

    do: Literal['next', 'stop', 'push', 'play']
    x: _Number = 0.0
    y: _Number = 0.0
    position: _Number | None = None
    paused: bool = False


class _Page:
    def __init__(self) -> None:
        self.frames_allowed = asyncio.Semaphore(_MOST_FRAMES_AHEAD)
        self.news = asyncio.Event()


class ViewServer:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._drawing = Drawing()
        self._pages: set[_Page] = set()
        self._snapshot: Snapshot = source.advance(0.0)
        self._fields: dict[str, Any] | None = None

    def serve(self, on_ready: Callable[[str], object], running: Callable[[], bool]) -> None:
        """`on_ready` gets the page's address."""
        asyncio.run(self._serve(on_ready, running))

    async def _serve(self, on_ready: Callable[[str], object], running: Callable[[], bool]) -> None:
        # Browsers open spare connections and drop them, which is not worth a traceback.
        logging.getLogger('websockets').addFilter(lambda record: 'handshake' not in record.getMessage())
        listener = _listen()
        async with serve(
            self._attend,
            sock=listener,
            process_request=self._answer,
            compression=None,
            max_size=_MOST_REQUEST_BYTES,
            open_timeout=1.0,
            close_timeout=0.5,
            logger=logging.getLogger('websockets'),
        ):
            on_ready(f'http://127.0.0.1:{listener.getsockname()[1]}/')
            last = time.monotonic()
            going_on = True
            while going_on:
                going_on = running()  # One more frame follows, to show how the run ended.
                now = time.monotonic()
                self._snapshot, self._fields = self._source.advance(now - last), None
                last = now
                for page in self._pages:
                    page.news.set()
                await asyncio.sleep(now + (_FRAME_SECONDS if self._pages else _IDLE_SECONDS) - time.monotonic())

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the page's WebSocket open."""
        hosts, origins = request.headers.get_all('Host'), request.headers.get_all('Origin')
        if len(hosts) != 1 or not _OWN_HOST.fullmatch(hosts[0]):
            return connection.respond(HTTPStatus.FORBIDDEN, 'Open this page as 127.0.0.1 or localhost.\n')
        path = request.path.partition('?')[0]
        if origins != [f'http://{hosts[0]}'] and (origins or path == '/socket'):
            return connection.respond(HTTPStatus.FORBIDDEN, 'Only the page itself may ask for this.\n')
        if path == '/socket':
            return None
        if path not in _FILES:
            return connection.respond(HTTPStatus.NOT_FOUND, 'There is only the page at /.\n')
        name, kind = _FILES[path]
        response = connection.respond(HTTPStatus.OK, self._drawing.file(name))
        del response.headers['Content-Type']
        response.headers.update(_HEADERS | {'Content-Type': f'{kind}; charset=utf-8'})
        return response

    async def _attend(self, connection: ServerConnection) -> None:
        page = _Page()
        page.news.set()
        self._pages.add(page)
        try:
            async with asyncio.TaskGroup() as tasks:
                sending = tasks.create_task(self._send_frames(connection, page))
                with suppress(ConnectionClosed, ValidationError):
                    async for text in connection:
                        await self._obey(_Request.model_validate_json(text), connection, page)
                sending.cancel()
        finally:
            self._pages.remove(page)

    async def _send_frames(self, connection: ServerConnection, page: _Page) -> None:
        sent: dict[str, Any] = {}
        rows = RowFeed()
        with suppress(ConnectionClosed):
            while True:
                await page.frames_allowed.acquire()
                await page.news.wait()
                page.news.clear()
                fields = self._fields = self._fields or self._drawing.fields(self._snapshot)
                changes = {name: value for name, value in fields.items() if name not in sent or sent[name] != value}
                sent = fields
                await connection.send(json.dumps(changes | rows.news(self._snapshot)))

    async def _obey(self, request: _Request, connection: ServerConnection, page: _Page) -> None:
        if request.do == 'next':
            page.frames_allowed.release()
        elif request.do == 'stop':
            await connection.send(json.dumps({'stopped': await asyncio.to_thread(_stop)}))
        elif request.do == 'play':
            self._source.play(request.position, request.paused)
        elif scene := self._drawing.scene:
            origin, scale = scene.view
            self._source.push((complex(request.x, request.y) - origin).conjugate() / scale)


def _listen() -> socket.socket:
    for port in _PORTS:
        try:
            return socket.create_server(('127.0.0.1', port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise JobFailed(f'the view cannot listen on 127.0.0.1: {error.strerror}.') from None
    return socket.create_server(('127.0.0.1', 0))


def _stop() -> str:
    try:
        outcomes = press_switches(lambda _: True)
    except JobFailed as failure:
        return f'COULD NOT STOP: {failure} {EMERGENCY_ADVICE}'
    lines = [describe_stop(holder, outcome) for holder, outcome in outcomes.items()]
    if Outcome.UNCONFIRMED in outcomes.values():
        lines.append(EMERGENCY_ADVICE)
    return '\n'.join(lines) or NOTHING_TO_STOP
