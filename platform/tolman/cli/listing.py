"""`tolman list`: each config, with the comment that opens its file."""

from itertools import takewhile
from pathlib import Path

from tolman.cli.printing import plain_console, print_table
from tolman.config import files as config_files


def print_listing(config_dir: Path | None) -> None:
    console = plain_console()
    with config_files.merged(config_dir) as folder:
        for group in ("experiment", "envs", "agents", "difficulty", "profile"):
            names = config_files.options(folder, group)
            rows = [[name, _summary(folder / group / f"{name}.yaml")] for name in names]
            print_table(console, [f"{group}=", ""], rows)
            console.print()


def _summary(path: Path) -> str:
    lines = [line for line in path.read_text("utf-8").splitlines() if "@package" not in line]
    comment = takewhile(lambda line: line.startswith("#"), lines)
    return " ".join(line.lstrip("# ") for line in comment)
