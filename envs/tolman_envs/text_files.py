"""Reads text files from any editor or operating system."""

import codecs
from pathlib import Path


def read_text(path: Path) -> str:
    """Return a UTF-8 or UTF-16 file's text, with Unix line ends and no trailing spaces.

    Raises:
        ValueError: If the file cannot be read or decoded. The message names the file.
    """
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path}, line {line}: this is not UTF-8; save the file as UTF-8"
        ) from None
    return "".join(line.rstrip() + "\n" for line in text.splitlines())
