"""The one use of MLflow's tables. Its API cannot change where a run's artifacts are."""

from sqlalchemy import NullPool, create_engine, text


def move_artifacts(
    database_uri: str, old_uri: str, new_uri: str, run_id: str | None = None
) -> None:
    """Point one run, or else every experiment and run, at its artifacts' new location."""
    updates = ["UPDATE runs SET artifact_uri = replace(artifact_uri, :old, :new)"]
    if run_id:
        updates[0] += " WHERE run_uuid = :run"
    else:
        updates += [
            "UPDATE experiments SET artifact_location = replace(artifact_location, :old, :new)"
        ]
    with create_engine(database_uri, poolclass=NullPool).begin() as connection:
        for update in updates:
            connection.execute(text(update), {"old": old_uri, "new": new_uri, "run": run_id})
