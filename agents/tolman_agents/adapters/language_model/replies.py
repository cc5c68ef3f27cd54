"""Asks for an action, and reads it from a reply."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

ReplyFormat = Literal["json", "text"]


@dataclass(frozen=True)
class Reply:
    """`finished` is False if the text was cut off. Unless `metered`, the counts are estimates."""

    text: str
    finished: bool
    prompt_tokens: int
    completion_tokens: int
    metered: bool


def question(actions: Sequence[str], form: ReplyFormat) -> str:
    names = ", ".join(actions)
    if form == "text":
        return f"Your next action? You may think first. End with a line of only one of: {names}"
    return f'Your next action? Reply with only {{"action": "NAME"}}, where NAME is one of: {names}'


def json_schema(actions: Sequence[str]) -> dict[str, Any]:
    """The `response_format` that allows only these actions. Some servers ignore it."""
    schema = {
        "type": "object",
        "properties": {"action": {"type": "string", "enum": list(actions)}},
        "required": ["action"],
        "additionalProperties": False,
    }
    described = {"name": "action", "strict": True, "schema": schema}
    return {"type": "json_schema", "json_schema": described}


def chosen(reply: Reply, actions: Sequence[str]) -> int | None:
    """The index of the action that the reply, or its last line, gives in JSON or by name alone.

    None if it gives none. Nothing is guessed from a sentence, which may as well reject an action.
    """
    text = re.sub(r"```\w*", "", reply.text.rpartition("</think>")[2]).strip()
    if not reply.finished or not text or "<think>" in text:
        return None
    names = [action.lower() for action in actions]
    for answer in (text, text.splitlines()[-1]):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            answer = str(json.loads(answer)["action"])
        name = re.sub(r"^action\W*:", "", answer.lower().strip(" *`")).strip(" *`'\"").rstrip(".*")
        if name in names:
            return names.index(name)
    return None
