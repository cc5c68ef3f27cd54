"""Tracking URIs. They may hold passwords, which must reach no file and no log."""

import re
from pathlib import Path
from urllib.parse import unquote


def default_uri(output_dir: Path) -> str:
    """Return the URI of the SQLite store in `output_dir`."""
    return _sqlite_uri(output_dir / "mlflow.db")


def is_server(uri: str) -> bool:
    """Whether the store keeps its own artifacts, unlike a database."""
    return uri.startswith(("http", "databricks"))


def database_file(uri: str) -> Path | None:
    """Return the file of a SQLite store, or None for any other."""
    found = re.match(r"sqlite[+\w]*:///([^?]+)", uri)
    return Path(unquote(found[1])) if found else None


def absolute(uri: str) -> str:
    """Return a URI that means the same from any working directory."""
    if (file := database_file(uri)) is None or file.is_absolute():
        return uri
    return _sqlite_uri(file.absolute()) + "".join(uri.partition("?")[1:])


def without_credentials(text: str, uri: str) -> str:
    """Return `text` with each password or token that `uri` holds replaced by `***`."""
    login = re.search(r"://(.+)@", uri)
    secrets = re.findall(r"(?i)[?&;][^=&;]*(?:pass|pwd|token|key|secret)[^=&;]*=([^&;]+)", uri)
    if login:
        text = text.replace(f"{login[1]}@", "***@")
        secrets.append(login[1].partition(":")[2])
    for secret in filter(None, secrets):
        for form in {secret, unquote(secret)}:
            text = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", "***", text)
    return text


def _sqlite_uri(file: Path) -> str:
    return "sqlite:///" + str(file).replace("%", "%25").replace("?", "%3F")
