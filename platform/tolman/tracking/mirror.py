"""Copies a study to MLflow. If that fails no result is lost, and the next run completes it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from filelock import FileLock

from tolman.config.schema import Config
from tolman.core.env_vars import variables
from tolman.execution.logs import quiet
from tolman.storage.folder import Study
from tolman.tracking.runs import Run, child_runs, params, parent_metrics, parent_tags
from tolman.tracking.uris import without_credentials

if TYPE_CHECKING:
    from tolman.tracking.client import Client

_MLFLOW = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_CONFIGURE_LOGGING": "false",  # On import it would replace the user's handlers.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # By default, each call to a server that is down takes four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}


class Mirror(AbstractContextManager["Mirror"]):
    """A parent run for the study, with its children. Mirroring twice changes nothing."""

    def __init__(self, config: Config, study: str, warn: Callable[[str], None]) -> None:
        self.config, self.study, self.warn = config, study, warn
        self.running = self.warned = False
        size = {"seeds": config.seeds, "worlds": config.worlds, **config.search.model_dump()}
        self.parent = Run(
            name=f"{config.experiment} {config.profile} {config.split} {study}",
            tags={"experiment": config.experiment, "stage": "study", "split": config.split},
            params=params(size | {"envs": sorted(config.envs), "agents": sorted(config.agents)}),
        )

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if self.running and kind is not None:
            status = "KILLED" if kind is KeyboardInterrupt else "FAILED"
            self._attempt(lambda client: client.set_status(client.parent(self.parent), status))

    def mark_running(self) -> None:
        self.running = True
        self._attempt(lambda client: client.set_status(client.parent(self.parent), "RUNNING"))

    def record(self, study: Study) -> None:
        """Log a finished study's runs and files. Warn, and do not raise, if MLflow fails."""

        def mirror(client: "Client") -> None:
            parent = client.parent(self.parent)
            client.replace_children(parent, child_runs(study))
            client.attach(parent, parent_metrics(study), parent_tags(study), study.path)
            client.set_status(parent, "FINISHED" if study.succeeded else "FAILED")

        self._attempt(mirror)

    def _attempt(self, action: Callable[["Client"], None]) -> None:
        output_dir, uri = self.config.output_dir, self.config.tracking.uri
        try:
            # Two processes that create one SQLite store at once crash one of them.
            with variables(_MLFLOW), FileLock(output_dir / ".locks" / "tracking"):
                from tolman.tracking.client import Client

                with quiet("mlflow", "alembic", "urllib3"):
                    action(Client(uri, output_dir, self.config.experiment, self.study))
        except Exception as error:
            if not self.warned:
                reason = (str(error).strip() or repr(error)).splitlines()[0]
                message = (
                    f"Warning: cannot use MLflow at {uri or output_dir / 'mlflow.db'}: {reason}\n"
                    f"Results are kept. {_advice(error)}"
                )
                self.warn(without_credentials(message, uri or ""))
            self.warned = True


def _advice(error: Exception) -> str:
    """Say what to do next: check the login if the server refused it, and otherwise wait."""
    response = getattr(error, "response", None)  # Uploads raise the errors of `requests`.
    refused = getattr(response, "status_code", None) in (401, 403)
    if refused or getattr(error, "error_code", None) in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
        return (
            "The server refuses this client: check MLFLOW_TRACKING_USERNAME and "
            "MLFLOW_TRACKING_PASSWORD, and that its --allowed-hosts has the host and port of "
            "tracking.uri. Then the same command mirrors them."
        )
    return "Once it is back, the same command mirrors them."
