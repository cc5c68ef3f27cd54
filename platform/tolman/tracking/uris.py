"""Tracking URIs. They may hold passwords, which must reach no file and no log."""

import re
from pathlib import Path
from urllib.parse import unquote


def default_uri(output_dir: Path) -> str:
    """Return the URI of the SQLite store in `output_dir`."""
    return "sqlite:///" + str(output_dir / "mlflow.db").replace("%", "%25").replace("?", "%3F")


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
