"""Serves one session on loopback."""

import json
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import jinja2

from tolman.play.session import PlaySession

_TEMPLATE = Path(__file__).with_name("console.html.jinja")
_MAX_REQUEST = 10_000  # bytes


class Console(ThreadingHTTPServer):
    def __init__(self, session: PlaySession, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.session, self.lock = session, threading.Lock()
        template = jinja2.Template(_TEMPLATE.read_text("utf-8"), autoescape=True)
        self.page = template.render(page=session.round.page.read_text("utf-8"), **session.about)


class _Handler(BaseHTTPRequestHandler):
    server: Console

    def do_GET(self) -> None:
        if not self._is_local():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path.partition("?")[0] == "/":
            self._send(HTTPStatus.OK, "text/html", self.server.page)
        elif self.path == "/state":
            self._send_state(HTTPStatus.OK)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        # Another site's page can send a form here, but not JSON.
        if not self._is_local() or self.headers.get_content_type() != "application/json":
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path not in ("/act", "/next"):
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send_state(*self._apply_request())

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _apply_request(self) -> tuple[HTTPStatus, str]:
        session = self.server.session
        try:
            length = min(abs(int(self.headers.get("Content-Length", 0))), _MAX_REQUEST)
            request = json.loads(self.rfile.read(length))
            with self.server.lock:
                if request["turn"] != session.turn:
                    return HTTPStatus.CONFLICT, "The game had moved on in another window."
                session.act(request["action"]) if self.path == "/act" else session.next()
        except (ValueError, TypeError, KeyError) as error:
            return HTTPStatus.BAD_REQUEST, f"That was refused: {error}."
        except OSError as error:
            return HTTPStatus.INSUFFICIENT_STORAGE, f"Not saved: {error}. Each move tries again."
        return HTTPStatus.OK, ""

    def _is_local(self) -> bool:
        """Guards against DNS rebinding, where another site points its name at this machine."""
        return self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")

    def _send_state(self, status: HTTPStatus, problem: str = "") -> None:
        with self.server.lock:
            state = self.server.session.state() | {"problem": problem}
        self._send(status, "application/json", json.dumps(state))

    def _send(self, status: HTTPStatus, kind: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
