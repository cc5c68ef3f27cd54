"""Whether the machine, the output folder and the tracking address can serve a study."""

import os
from itertools import chain, product
from urllib.parse import urlsplit

import psutil

from tolman.config.schema import Config
from tolman.errors import InputError, require_extra

_TRACKING_SCHEMES = ("http", "https", "sqlite", "postgresql", "mysql", "mssql", "databricks")


def local_cpus() -> int:
    """The CPUs that this process may use, within its affinity, its quota and its Slurm job."""
    import joblib  # It loads NumPy, which a refusal should not wait for.

    cpus = int(joblib.cpu_count())
    return min(cpus, int(os.environ.get("SLURM_CPUS_ON_NODE") or cpus))


def check_resources(config: Config) -> None:
    existing = next(p for p in (config.output_dir, *config.output_dir.parents) if p.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"output_dir: {existing} is not a folder that can be written to")

    if config.search.algorithm == "optuna":
        require_extra("optuna", "optuna", "search.algorithm=optuna")

    uri = config.tracking.uri
    if uri and uri != "databricks" and urlsplit(uri).scheme.split("+")[0] not in _TRACKING_SCHEMES:
        raise InputError(
            "tracking.uri: MLflow needs a database or a server, and takes no folder. Write "
            "sqlite:///mlflow.db or http://HOST:5000, or leave it out for a store in output_dir"
        )

    if config.cluster.address is None:
        present = {
            "cpus": config.cluster.cpus or local_cpus(),
            "memory_gb": psutil.virtual_memory().total / 2**30,
        }
        included = [config.agents_in(experiment) for experiment in config.includes]
        agents = chain.from_iterable(each.items() for each in (config.agents, *included))
        for (name, agent), key in product(agents, present):
            if (asked := getattr(agent.resources, key) or 0) > present[key]:
                raise InputError(
                    f"agents.{name}.resources.{key}: a cell asks for {asked:g}, "
                    f"but this machine has only {present[key]:.3g}"
                )
