"""Rebuilds a test cell from a study's folder, and refuses if its code or files have changed."""

import platform
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tolman.analysis.tables import PUBLISHED
from tolman.config.reloading import reload_edited
from tolman.config.schema import AgentConfig
from tolman.config.targets import find_class
from tolman.core.cell import PRETRAINER, RUNNER, Cell, Component, Explored, Pretraining
from tolman.core.identity import files_hash, present_id, source_id
from tolman.core.manifest import PairingEntry
from tolman.core.snapshot import Snapshot
from tolman.errors import InputError
from tolman.planning.components import agent_spec
from tolman.planning.request import import_from_cwd
from tolman.storage.cells import Store
from tolman.storage.folder import Study
from tolman_agents.base import Incidental
from tolman_experiments.seeds import Seeds

AGAIN = "Restore it, and work in the same directory; or run the study's command again"


@dataclass(frozen=True)
class RecordedCell:
    """A cell of a study's results. `variant` is its family's."""

    study: Study
    pairing: PairingEntry
    variant: str
    agent: str
    seeds: Seeds
    is_published: bool

    @staticmethod
    def find(study: Study, cell: str) -> "RecordedCell":
        """Raises `InputError` unless the study has this cell, and can give its world."""
        manifest, ids = study.manifest, list(study.results.get("cell", ()))
        if manifest["format_version"] == 1:
            raise InputError(
                f"{study.path} has format 1, whose record of the code cannot be compared with "
                "this release. Run the study's command again, and open the new study"
            )
        if not isinstance(cell, str) or cell not in ids:
            if any(failure["cell"] == str(cell) for failure in study.failures):
                raise InputError(f"cell: '{cell}' failed. Debug it by adding cell={cell}")
            nearest = get_close_matches(str(cell), set(ids), n=1, cutoff=0)
            hint = "".join(f", such as '{name}'" for name in nearest)
            raise InputError(f"cell: must be one id from study.results.cell{hint}, not {cell!r}")
        if manifest["commitment"] and not manifest.get("worlds_salt"):
            raise InputError(
                "cell: its world is sealed, and a trained agent would show it. After "
                "`tolman prereg reveal`, run the study's command again"
            )
        row = study.results.iloc[ids.index(cell)]
        where = row.experiment, row.env
        (pairing,) = (p for p in manifest["pairings"] if (p["experiment"], p["env"]) == where)
        families = pairing["families"]  # Where there is but one, probes may name the variants.
        variant = row.variant if row.variant in families else next(iter(families))
        salt = manifest.get("worlds_salt", "")
        seeds = Seeds(manifest["config"]["split"], int(row.seed), int(row.world), salt)
        import_from_cwd()
        is_published = row.get("origin") == PUBLISHED
        return RecordedCell(study, pairing, variant, row.agent, seeds, is_published)

    @property
    def output_dir(self) -> Path:
        return self.study.path.resolve().parent.parent

    def test(self) -> Component:
        test = _component(self.pairing["test"], "test")
        if isinstance(test, Explored):
            _compare("exploration=own", test.explorer_source, source_id(test.explorer))
        return test

    def family(self) -> Component:
        return _component(self.pairing["families"][self.variant], f"envs.{self.pairing['env']}")

    def cell(self) -> Cell:
        """With its key in the study. Incidental settings are not recorded, so take defaults."""
        manifest, experiment, name = self.study.manifest, self.pairing["experiment"], self.agent
        sources, key, part = manifest["sources"], f"agents.{name}", manifest["config"]
        if (own := f"{key}.experiments.{experiment}") in sources:
            key, part = own, part["overlays"][experiment]
        _compare("Tolman's runner", sources["runner"], source_id(RUNNER))
        spec = agent_spec(name, AgentConfig.model_validate(part["agents"][name]), self._class())
        agent, config = spec.component, spec.config
        _compare(key, sources[key], ".".join([agent.source, *agent.inputs.values()]))
        pretraining = None
        if config.pretrain and config.pretrain.steps:
            _compare("pre-training", sources["pretraining"], source := source_id(PRETRAINER))
            every = config.pretrain.checkpoint_every
            pretraining = Pretraining(config.pretrain.steps, every, source)
        (settings,) = (
            w["settings"]
            for w in manifest["winners"]
            if (w["experiment"], w["env"], w["agent"]) == (experiment, self.pairing["env"], name)
        )
        shared = self.output_dir / "workspace"
        workspace = {"shared": str(shared), "own": str(shared / manifest["id"]), "offline": True}
        return Cell(
            test=self.test(),
            family=self.family(),
            agent=replace(agent, settings=settings),
            runner=sources["runner"],
            seeds=self.seeds,
            conditions=tuple(self.pairing["conditions"]),
            curves=True,
            fork=config.fork,
            isolate=config.isolate,
            cpus=config.resources.cpus,
            gpus=config.resources.gpus,
            incidental=dict.fromkeys(spec.marked(Incidental.WORKSPACE), workspace),
            pretraining=pretraining,
        )

    def _class(self) -> Snapshot | None:
        """The agent's class as it was, if it was passed to `tolman.run`."""
        manifest, store = self.study.manifest, Store(self.output_dir)
        if not (digest := manifest.get("classes", {}).get(self.agent)):
            return None
        passed = f"agents.{self.agent}: its class was passed to tolman.run"
        python = manifest["versions"]["python"]
        if python.split(".")[:2] != list(platform.python_version_tuple()[:2]):
            raise InputError(f"{passed} in Python {python}, and only that version can load it")
        if not (snapshot := store.snapshot(digest)):
            raise InputError(
                f"{passed}, and its copy {store.classes / digest} is missing or damaged. Open the "
                "study in its output_dir, or repeat the call of tolman.run"
            )
        return snapshot


def _component(entry: dict[str, Any], key: str) -> Component:
    kind = Explored if "explorer" in entry else Component
    component = replace(kind(**entry), depends_on=tuple(entry["depends_on"]))
    for target in (component.target, *component.wrappers):
        reload_edited(target.rpartition(".")[0])
        find_class(target, key)
    _compare(key, component.source, present_id(component))
    for path, digest in component.inputs.items():
        if files_hash([path]) != digest:
            raise InputError(f"{key}: {path} is missing, or has changed since the study. {AGAIN}")
    return component


def _compare(what: str, recorded: str, present: str) -> None:
    """A source has the id of code, that of libraries and `depends_on`, and then those of files."""
    if recorded != present:
        (old_code, old, *_), (code, new, *_) = recorded.split("."), present.split(".")
        changed = "a file that its settings name"
        if old_code != code:
            changed = "its code"
        elif old != new:
            changed = "a file in its depends_on, or the version of a library that it imports,"
        raise InputError(f"{what}: {changed} has changed since the study. {AGAIN}")
