"""What can be told before a study runs of an agent's pre-training, here or elsewhere."""

from pathlib import Path

from tolman.core.constructors import build
from tolman.errors import InputError
from tolman.planning.components import AgentSpec
from tolman.planning.pairings import Pairing
from tolman_agents.base import Incidental
from tolman_experiments.runner.development import main_script
from tolman_experiments.seeds import Seeds

WEIGHTS = {
    *(".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".gguf", ".onnx", ".pb", ".tflite", ".h5"),
    *(".hdf5", ".keras", ".msgpack", ".npy", ".npz", ".mat", ".pkl", ".pickle", ".joblib", ".zip"),
}
"""The suffixes of files that are presumed to hold weights."""


def check_pretraining(name: str, spec: AgentSpec, pairing: Pairing) -> None:
    """Raise `InputError` if the agent declares a pre-training that cannot serve it here."""
    if not (declared := spec.config.pretrain) or not declared.steps:
        return
    if spec.marked(Incidental.WORKSPACE):
        raise InputError(
            f"agents.{name}.pretrain: what it learns is held by a service, so no checkpoint could "
            "keep it. Leave pretrain out"
        )
    test = build(pairing.test.without_explorer())
    for family in pairing.families.values():
        recordings, probes = main_script(test, build(family), Seeds("dev", 0, 0))
        least = sum(len(r.episode) for r in recordings) + len(probes[0].lead_in) + probes[0].limit
        if declared.checkpoint_every < min(least, declared.steps):
            raise InputError(
                f"agents.{name}.pretrain.checkpoint_every: each stretch starts in a new world, and "
                f"one of {pairing.experiment} on {pairing.env} takes about {least:,} steps to the "
                f"end of its first task. {declared.checkpoint_every:,} is too few: raise it"
            )


def outside_weights(spec: AgentSpec) -> list[str]:
    """Why the agent is held to bring weights that no audit has seen; empty if it is not."""
    agent, snapshot = spec.component, spec.component.snapshot
    files = (
        path
        for root in map(Path, (*agent.depends_on, *agent.inputs))
        for path in (root, *root.rglob("*"))
        if path.suffix.lower() in WEIGHTS and path.is_file()
    )
    reasons = {
        "its config says so": spec.config.outside_weights,
        "it uses an outside service": spec.marked(Incidental.WORKSPACE),
        "its class holds tensors": snapshot and "torch.storage" in snapshot.imports,
    }
    found = [reason for reason, holds in reasons.items() if holds]
    return found + [f"it reads {name}" for name in sorted({path.name for path in files})[:3]]
