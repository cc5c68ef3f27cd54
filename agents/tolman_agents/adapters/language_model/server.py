"""Sends one request to a server. Only this module handles the key."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import openai

from tolman_agents.adapters.language_model import tokens
from tolman_agents.adapters.language_model.replies import Reply
from tolman_agents.base import ContractError

KEY_PIECE = 8
"""So many characters of the key are struck from what a server says, which may quote only a part."""

_TOO_LONG = re.compile(r"context[ _](length|size|window)|too (long|many tokens)", re.I)


class NotServedError(ContractError):
    """The server refused the request or could not be reached, so nothing is charged."""


def checked_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be the server's address, as in http://localhost:8080/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("is recorded, so it may hold no password or query. Use key_variable")
    return url.rstrip("/")


def checked_variable(name: str | None) -> str | None:
    if name is not None:
        _key_in(name)
    return name


@dataclass(frozen=True)
class Server:
    """It holds the name of the key's variable, so that no copy or pickle of it holds the key."""

    base_url: str
    key_variable: str | None
    retries: int
    timeout: float

    def complete(self, request: dict[str, Any]) -> Reply:
        """Raises `ContractError` if no reply comes, after the client's own retries."""
        key = _key_in(self.key_variable) if self.key_variable else ""
        client = _client(self, key)
        try:
            with _unlogged():
                response = client.chat.completions.with_raw_response.create(
                    model=request["model"], messages=request["messages"], extra_body=request
                ).http_response
        except openai.APIStatusError as error:
            said = " ".join(_without(key, str(error.body or "")).split())[:500]
            raise NotServedError(self._refusal(error.status_code, said)) from None
        except openai.APITimeoutError:
            raise ContractError(
                f"{self.base_url} gave no reply in {self.timeout:g} s. Raise settings.timeout"
            ) from None
        except openai.APIConnectionError as error:
            cause = _without(key, str(error.__cause__))
            raise NotServedError(f"{self.base_url} cannot be reached: {cause}") from None
        try:
            return _reply_in(response.json(), request, key)
        except (ValueError, LookupError, TypeError, AttributeError):
            said = _without(key, response.text)[:200]
            raise ContractError(f"{self.base_url} sent no chat completion, but {said!r}") from None

    def _refusal(self, status: int, said: str) -> str:
        answer = f"{self.base_url} answered {status}: {said}"
        if status == 413 or (status != 429 and _TOO_LONG.search(said)):
            return f"the transcript does not fit, and is never cut. {answer}"
        if status in (401, 403) and self.key_variable:
            return f"{answer}. Check the key in the variable that settings.key_variable names"
        if status in (401, 403):
            return f"{answer}. Name the variable that holds its key in settings.key_variable"
        if status == 404:
            return f"{answer}. Check settings.model, and base_url, which usually ends in /v1"
        if re.search("response_format|schema", said):
            return f"{answer}. For a server without JSON schemas, set settings.reply_format=text"
        return answer


def _key_in(variable: str) -> str:
    """No message quotes `variable`, since it may be the key itself, given by mistake."""
    if not (key := os.environ.get(variable, "").strip()):
        raise ValueError("must name an environment variable that is set, and holds the key")
    if not (key.isascii() and key.isprintable()):
        raise ValueError("names a variable that holds more than one line of ASCII")
    return key


@cache
def _client(server: Server, key: str) -> openai.OpenAI:
    """It is built without the `OPENAI_` variables, whose keys and headers are another server's."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        return openai.OpenAI(
            base_url=server.base_url,
            api_key=key or "none",
            max_retries=server.retries,
            timeout=server.timeout,
        )
    finally:
        os.environ.update(hidden)


@contextmanager
def _unlogged() -> Iterator[None]:
    """Below warnings, the client logs a response's headers, in which a server may echo the key."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("openai", "httpx2", "httpcore2")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(max(logging.WARNING, logger.getEffectiveLevel()))
        yield


def _reply_in(body: Any, request: dict[str, Any], key: str) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    text = choice["message"].get("content") or ""
    if not isinstance(text, str):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    prompt = int(usage.get("prompt_tokens") or 0)
    # Some servers count a model's reasoning only in the total.
    completion = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
    return Reply(
        # A shorter key is a local server's placeholder, and may be part of an action's name.
        text=_without(key, text) if len(key) >= KEY_PIECE else text,
        finished=choice.get("finish_reason") not in ("length", "content_filter"),
        prompt_tokens=prompt or tokens.estimated(request["messages"][0]["content"]),
        completion_tokens=int(completion) if prompt else tokens.estimated(text),
        metered=prompt > 0,
    )


def _without(key: str, text: str) -> str:
    """The text, with a star for each character that belongs to a piece of the key."""
    size, shown = min(KEY_PIECE, len(key)), list(text)
    for start in range(len(text) - size + 1):
        if text[start : start + size] in key:
            shown[start : start + size] = "*" * size
    return "".join(shown)
