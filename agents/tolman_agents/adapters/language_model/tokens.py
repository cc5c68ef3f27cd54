"""Counts of tokens that need no tokenizer."""

import re

_PIECES = re.compile(r"[A-Z]{1,2}(?![a-z])|[A-Za-z]+| (?=\d)|[^ ]")


def estimated(text: str) -> int:
    """As for a tokenizer that splits numbers into digits. Others need fewer."""
    return len(_PIECES.findall(text))


def fewest(text: str) -> int:
    """Its words, since the usual tokenizers never join two."""
    return len(text.split())


def most(text: str) -> int:
    """Its bytes, and room for a chat template."""
    return len(text.encode()) + 200
