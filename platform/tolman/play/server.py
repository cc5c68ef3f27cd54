"""Serves one session on loopback."""

import json
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import jinja2

from tolman.play.session import PlaySession

_LONGEST_REQUEST = 10_000  # bytes


class Console(ThreadingHTTPServer):
    def __init__(self, session: PlaySession, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.session, self.lock = session, threading.Lock()
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("tolman.play", "."), autoescape=True
        )
        self.page = templates.get_template("console.html.jinja").render(
            page=session.round.page.read_text("utf-8"), **session.about
        )


class _Handler(BaseHTTPRequestHandler):
    server: Console

    def do_GET(self) -> None:
        if not self._is_local():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path.partition("?")[0] == "/":
            self._answer(HTTPStatus.OK, "text/html", self.server.page)
        elif self.path == "/state":
            self._state(HTTPStatus.OK)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        # Another site's page can send a form here, but not JSON.
        if not self._is_local() or self.headers.get_content_type() != "application/json":
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path not in ("/act", "/next"):
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._state(*self._obey())

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _obey(self) -> tuple[HTTPStatus, str]:
        session = self.server.session
        try:
            length = min(abs(int(self.headers.get("Content-Length", 0))), _LONGEST_REQUEST)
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
        """Another name means a site that has pointed its own at this machine."""
        return self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")

    def _state(self, status: HTTPStatus, problem: str = "") -> None:
        with self.server.lock:
            state = self.server.session.state() | {"problem": problem}
        self._answer(status, "application/json", json.dumps(state))

    def _answer(self, status: HTTPStatus, kind: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
