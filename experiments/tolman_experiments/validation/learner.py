"""An impostor that learns to predict the oracle's choices from surface statistics."""

import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Discrete

from tolman_agents.actions import action_count, open_actions
from tolman_agents.base import Context, Episode, Step
from tolman_agents.settings import Fraction
from tolman_experiments.phases import Arm, Probe, Replay
from tolman_experiments.runner.handle import AgentFactory, AgentHandle
from tolman_experiments.runner.rollout import rollout
from tolman_experiments.validation.familiarity import Stalling, stretches_of
from tolman_experiments.validation.surface import Floats, Live, Recorded

LABELLED_STEPS = 6
"""The steps of each probe that the oracle labels."""

HIDDEN_UNITS, MOST_EXAMPLES = 32, 20_000

TEMPERATURE = 0.3
"""After its first step it samples at this temperature, so that it does not walk in circles."""


class SurfaceLearner(Stalling):
    """Takes the action that a small network, trained across cells, finds likeliest to be right.

    A probe's first step has a network of its own, since that step often decides the score.

    Args:
        model: The networks as JSON, from `fit`. Without them it acts at random.
        stall: It stalls unless this share of the lead-in's stretches were recorded. With 0, never.
    """

    counts = True
    """Whether its features say how often the rewarded runs took each action."""

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        model: str = "{}",
        stall: Fraction = 0.0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.networks = {
            name: [np.array(layer) for layer in layers]
            for name, layers in json.loads(model).items()
        }
        self.applies = isinstance(action_space, Discrete) and action_space.start == 0
        self.actions = action_count(action_space) if self.applies else 1
        self.stall = stall if self.among_places else 0.0
        self.episodes: list[Episode] = []
        self.recorded = Recorded(self.actions, [])

    @classmethod
    def fit(cls, scripts: Iterable[dict[str, Arm]], condition: str) -> dict[str, Any]:
        """Train on each cell's probes of one condition, and return the settings that hold it."""
        examples: dict[str, list[tuple[Floats, Floats]]] = {"first": [], "later": []}
        for arms in scripts:
            for name, arm in arms.items():
                for is_first, features, labels in _examples(name, arm, condition, cls.counts):
                    examples["first" if is_first else "later"].append((features, labels))
        return {"model": json.dumps({name: _train(own) for name, own in examples.items() if own})}

    def learn(self, episodes: Sequence[Episode]) -> None:
        if self.applies:
            self.episodes += episodes
            self.recorded = Recorded(self.actions, self.episodes, counts=self.counts)
        if self.stall:
            self.familiar |= stretches_of(episodes)

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.live = Live(self.recorded, context.steps_left)

    def observe(self, step: Step) -> None:
        if self.applies:
            self.live.observe(step)
            super().observe(step)

    def rule(self, observation: Any) -> int | None:
        if not self.applies:
            return None
        is_first, features = self.live.lead_in is None, self.live.features(observation)
        if not (network := self.networks.get("first" if is_first else "later")):
            return None
        weights, biases, output = network
        choices = open_actions(observation, self.actions)
        logits = np.maximum(features[choices] @ weights + biases, 0) @ output
        noise = 0 if is_first else TEMPERATURE * self.rng.gumbel(size=len(choices))
        return int(choices[np.argmax(logits + noise)])


class ShapeLearner(SurfaceLearner):
    """The same without the rewarded runs' counts of actions, which add up to a displacement.

    It is for tests in which path integration is the ability.
    """

    counts = False


class _Apprentice(SurfaceLearner):
    """Watches the oracle, and notes the features of each choice after `skipped` steps."""

    skipped: int
    noted: list[tuple[bool, Floats, Floats]]

    def observe(self, step: Step) -> None:
        if self.applies and len(self.live.moves) >= self.skipped:
            is_first, features = self.live.lead_in is None, self.live.features(step.observation)
            if len(choices := open_actions(step.observation, self.actions)) > 1:
                self.noted.append((is_first, features[choices], 1.0 * (choices == step.action)))
        super().observe(step)


def _examples(
    name: str, arm: Arm, condition: str, counts: bool
) -> Iterator[tuple[bool, Floats, Floats]]:
    probes = [
        phase
        for phase in arm.phases
        if isinstance(phase, Probe)
        and (phase.condition or name) == condition
        and set(phase.scorers) != {"mastery"}
    ]
    if not probes:
        return
    task = probes[0].task
    apprentice = _Apprentice(task.observation_space, task.action_space, 0)
    apprentice.counts = counts
    handle = AgentHandle(AgentFactory(_Apprentice), task, 0, apprentice)
    for number, phase in enumerate(arm.phases):
        if isinstance(phase, Replay):
            handle.learn([recording.episode for recording in phase.recordings])
        elif isinstance(phase, Probe) and any(phase is probe for probe in probes):
            apprentice.skipped, apprentice.noted = len(phase.lead_in), []
            start, limit = phase.task.reset(seed=number), min(phase.limit, LABELLED_STEPS)
            context = Context("probe", phase.new_world, phase.limit)
            rollout(handle, phase.task, start, context, limit, phase.lead_in, guided=True)
            yield from apprentice.noted


def _train(examples: list[tuple[Floats, Floats]]) -> list[Any]:
    """One hidden layer's weights and biases, and the output's weights, for unscaled features."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from sklearn.preprocessing import StandardScaler

    features, labels = (
        np.concatenate(part)[:MOST_EXAMPLES] for part in zip(*examples, strict=True)
    )
    scaler = StandardScaler().fit(features)
    network = MLPClassifier(
        (HIDDEN_UNITS,), alpha=0.3, learning_rate_init=0.005, max_iter=60, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(scaler.transform(features), labels)
    weights = network.coefs_[0] / scaler.scale_[:, None]
    layers = weights, network.intercepts_[0] - scaler.mean_ @ weights, network.coefs_[1][:, 0]
    return [layer.round(5).tolist() for layer in layers]
