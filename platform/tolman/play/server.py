"""Serves a lab's players, each under the address that holds their token."""

import secrets
import socket
from http import HTTPStatus
from ipaddress import ip_address
from typing import Annotated, Any

from flask import Flask, Response, abort, render_template, request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from tolman.errors import InputError
from tolman.play.lab import Lab, RefusedNameError, TestLab
from tolman.play.session import Session

LOOPBACK = "127.0.0.1"

_MAX_REQUEST = 10_000  # bytes
_PORTS = range(20_000, 32_000)  # Below those that systems hand out by themselves.
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Frame-Options": "DENY",
}
_RESTARTED = "The server has been restarted, and that was not taken. Please reload this page."


class _Request(BaseModel):
    """`run` names the start of the server that sent the page."""

    turn: int
    action: Any = None
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    run: str | None = None


def create_app(lab: Lab, host: str = LOOPBACK, only: str | None = None) -> Flask:
    """Return the application. On loopback, the token `only` can be left out of addresses."""
    app, run = Flask(__name__, template_folder=".", static_folder=None), secrets.token_hex(8)
    app.jinja_env.autoescape = True
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST
    if not is_loopback(host):
        only = None
    else:  # Against DNS rebinding, where another site points its name at this machine.
        app.config["TRUSTED_HOSTS"] = [LOOPBACK, "localhost", host]

    def is_door(token: str) -> bool:
        door = lab.door if isinstance(lab, TestLab) else ""
        return bool(door) and secrets.compare_digest(token.encode(), door.encode())

    def session_of(token: str) -> Session:
        return lab.find(token or only or "") or abort(HTTPStatus.NOT_FOUND)

    @app.before_request
    def refuse_other_sites() -> None:
        """Another site's page can send a form here, but neither JSON nor our own Origin."""
        foreign = request.origin and request.origin.partition("://")[2] != request.host
        if request.routing_exception and request.routing_exception.code == HTTPStatus.BAD_REQUEST:
            abort(HTTPStatus.FORBIDDEN)  # Its Host is not trusted.
        if foreign or (request.method == "POST" and not request.is_json):
            abort(HTTPStatus.FORBIDDEN)

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    def tell_the_researcher(error: InputError) -> ResponseReturnValue:
        app.logger.error("%s", error)
        problem = "This play cannot go on. Please tell whoever gave you the address."
        return {"problem": problem}, HTTPStatus.CONFLICT

    @app.get("/")
    @app.get("/p/<token>", strict_slashes=False)
    def page(token: str = "") -> str:
        if is_door(token):
            return render_template("join.html.jinja")
        session = session_of(token)
        return render_template(
            "console.html.jinja",
            page=session.page.read_text("utf-8"),
            instructions=session.instructions,
            play=session.play,
            run=run,
        )

    @app.post("/p/<token>/join")
    def join(token: str) -> ResponseReturnValue:
        if not isinstance(lab, TestLab) or not is_door(token):
            abort(HTTPStatus.NOT_FOUND)
        if not isinstance(name := request.get_json(), str):
            abort(HTTPStatus.BAD_REQUEST)
        try:
            return {"address": f"/p/{lab.join(name)}"}
        except RefusedNameError as error:
            return {"problem": f"Not started: {error}."}, HTTPStatus.CONFLICT

    @app.get("/state")
    @app.get("/p/<token>/state")
    def state(token: str = "") -> ResponseReturnValue:
        with (session := session_of(token)).lock:
            if request.args.get("run", run) != run:
                return {"problem": _RESTARTED}, HTTPStatus.CONFLICT
            return _respond(session, None, None)

    @app.post("/<any(act, next):verb>")
    @app.post("/p/<token>/<any(act, next):verb>")
    def respond(verb: str, token: str = "") -> ResponseReturnValue:
        with (session := session_of(token)).lock:
            try:
                given = _Request.model_validate_json(request.get_data())
            except ValidationError:
                return _answer(session, HTTPStatus.BAD_REQUEST, "That was no move.")
            if given.run not in (None, run):
                return {"problem": _RESTARTED}, HTTPStatus.CONFLICT
            return _respond(session, verb, given)

    return app


def _respond(session: Session, verb: str | None, given: _Request | None) -> ResponseReturnValue:
    """Every request first tries a failed save again."""
    try:
        session.save()
        if given and given.turn != session.turn:
            return _answer(session, HTTPStatus.CONFLICT, "The game had moved on in another window.")
        if given and verb == "act":
            session.act(given.action, given.seconds)
        elif given:
            session.next(given.seconds)
    except InputError:  # No fault of the player's.
        raise
    except (ValueError, TypeError, OverflowError) as error:
        return _answer(session, HTTPStatus.BAD_REQUEST, f"That was refused: {error}.")
    except OSError as error:
        problem = f"Not saved: {error.strerror}. Play waits until your last response is saved."
        return _answer(session, HTTPStatus.INSUFFICIENT_STORAGE, problem)
    return _answer(session, HTTPStatus.OK, "")


def _answer(session: Session, status: HTTPStatus, problem: str) -> ResponseReturnValue:
    return session.state() | {"problem": problem, "unsaved": session.unsaved}, status


def is_loopback(host: str) -> bool:
    return ip_address(socket.gethostbyname(host)).is_loopback


def listen(lab: Lab, host: str, port: int, only: str | None = None) -> BaseWSGIServer:
    """Return a server that listens. Port 0 is the first free one from the lab's own.

    Raises:
        InputError: If the host or the port cannot be used.
    """
    own = _PORTS[int(lab.token("the port"), 16) % len(_PORTS)]
    for candidate in [port] if port else [*range(own, own + 20), 0]:
        try:
            with socket.create_server((host, candidate)) as bound:
                app, number = create_app(lab, host, only), bound.fileno()
                return make_server(host, candidate, app, True, request_handler=_Quiet, fd=number)
        except (OSError, OverflowError) as error:
            reason = error
    raise InputError(f"--host, --port: cannot listen on {host}:{port}: {reason}")


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A log would show every player's address."""
