"""The one use of MLflow's tables. Its API cannot change where a run's artifacts are."""

import sqlite3
from contextlib import closing
from pathlib import Path


def move_artifacts(database: Path, old_uri: str, new_uri: str) -> None:
    """Point the experiments and runs of a SQLite store at their artifacts' new location."""
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
            connection.execute(update, (old_uri, new_uri))
