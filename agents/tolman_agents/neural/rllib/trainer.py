"""One of RLlib's learners, built without a cluster and fed with arrays."""

import copy
import logging
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED_LIFETIME

from tolman_agents.neural.imitation import imitation_loss
from tolman_agents.neural.networks import as_array, as_tensor, seeded
from tolman_agents.neural.optimiser import AdamW

Array = NDArray[Any]
Tensors = dict[str, Any]

OUTPUTS = "outputs"
"""The key under which a learner logs its network's outputs."""

IMITATED = "imitated"
"""The column with each step's weight in the imitation loss. Without it, there is no such loss."""

BLOCKED = -1e9
"""The logit or value of an exit that is not shown. Infinity would turn the entropy into NaN."""

# RLlib warns of a deprecated class that its own `RLModule.__init__` uses.
logging.getLogger("ray._common.deprecation").addFilter(
    lambda record: "RLModuleConfig object" not in record.getMessage()
)


class LocalLearner(TorchLearner):
    """Goes before an algorithm's learner among the bases. It leaves that one's loss as it is.

    There is no schedule: each update brings its `rate`.
    """

    rate: float
    _device: Any

    def imitation_loss(self, outputs: Tensors, actions: Any, weights: Any) -> torch.Tensor:
        return imitation_loss(outputs[Columns.ACTION_DIST_INPUTS], actions, weights)

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        decay = config.learner_config_dict["decay"]
        parameters = self.get_parameters(self.module[module_id])
        self.optimiser = AdamW(parameters, decay=decay, clip=config.grad_clip)

    def compute_gradients(self, loss_per_module: dict[str, Any], **kwargs: Any) -> Any:
        return self.optimiser.gradients(loss_per_module[DEFAULT_MODULE_ID])

    def postprocess_gradients(self, gradients_dict: Any) -> Any:
        return gradients_dict

    def apply_gradients(self, gradients_dict: Any) -> None:
        self.optimiser.step(gradients_dict, self.rate)

    def compute_losses(self, *, fwd_out: dict[str, Any], batch: dict[str, Any]) -> dict[str, Any]:
        outputs, columns = fwd_out[DEFAULT_MODULE_ID], batch[DEFAULT_MODULE_ID]
        self.metrics.log_value((DEFAULT_MODULE_ID, OUTPUTS), outputs)
        losses = super().compute_losses(fwd_out=fwd_out, batch=batch)
        if IMITATED in columns:
            further = self.imitation_loss(outputs, columns[Columns.ACTIONS], columns[IMITATED])
            losses[DEFAULT_MODULE_ID] = losses[DEFAULT_MODULE_ID] + further
        return losses

    def _make_module(self) -> Any:
        # RLlib would ask a Ray cluster which GPU to use.
        self._device = torch.device(self.config.learner_config_dict["device"])
        return super()._make_module()

    def _create_iterator_if_necessary(
        self, *, training_data: Any, num_epochs: int = 1, **_: Any
    ) -> list[MultiAgentBatch]:
        # The batch is made of tensors on the device, so RLlib need not walk it to convert them.
        return [training_data.batch] * num_epochs

    def _skip(self, *args: Any, **kwargs: Any) -> None:
        """Stands in for bookkeeping that nothing here reads."""

    _compute_off_policyness = _log_metrics = _log_steps_trained_metrics = _skip


class Trainer:
    """A learner and its network. A deep copy trains on from the same point, and shares nothing.

    The learner's clock, which times target networks and schedules, counts updates.
    """

    learner: Any
    network: Any

    def __init__(
        self,
        config: AlgorithmConfig,
        features: int,
        actions: int,
        seed: int,
        device: str,
        decay: float = 0.0,
    ) -> None:
        # A learner that expects ready batches from an aggregator builds no connectors, which would
        # take nine tenths of the time of a copy. No aggregator is started.
        own = {"device": device, "decay": decay}
        config.learners(num_aggregator_actors_per_learner=1, learner_config_dict=own)
        self.config, self.seed, self.device = config, seed, torch.device(device)
        self.spaces: tuple[Box, Discrete[np.int64]] = (
            Box(-np.inf, np.inf, (features,)),
            Discrete(actions),
        )
        self.clock = 0
        self._build()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = copy.copy(self)
        twin._build()
        twin.network.load_state_dict(self.network.state_dict())
        own = zip(self.network.parameters(), twin.network.parameters(), strict=True)
        twin.learner.optimiser = copy.deepcopy(self.learner.optimiser, {id(a): b for a, b in own})
        return twin

    def _build(self) -> None:
        # A seed in the config would reseed the global generators of Python, NumPy and torch.
        with seeded(self.seed):
            learner: Any = self.config.build_learner(spaces={DEFAULT_MODULE_ID: self.spaces})
        learner.metrics = _LatestMetrics()
        self.learner, self.network = learner, learner.module[DEFAULT_MODULE_ID]

    def _update(self, rate: float, columns: Mapping[str, Array], epochs: int = 1) -> dict[str, Any]:
        """A gradient step on the whole batch in each epoch. Gives what the last one logged."""
        self.clock += epochs
        self.learner.rate = rate
        batch = SampleBatch(self._tensors(columns))
        logged: dict[str, Any] = self.learner.update(
            batch=MultiAgentBatch({DEFAULT_MODULE_ID: batch}, len(batch)),
            timesteps={NUM_ENV_STEPS_SAMPLED_LIFETIME: self.clock},
            num_epochs=epochs,
        )
        as_array(logged[self.learner.TOTAL_LOSS_KEY])
        return logged

    def _tensors(self, columns: Mapping[str, Array]) -> Tensors:
        return {name: as_tensor(column, self.device) for name, column in columns.items()}


class _LatestMetrics:
    """Stands in for RLlib's logger, whose running statistics cost more than a small update."""

    def __init__(self) -> None:
        self.latest: dict[str, Any] = {}

    def log_value(self, key: tuple[str, ...], value: Any, **_: Any) -> None:
        self.latest[key[-1]] = value

    def log_dict(self, values: Mapping[str, Any], **_: Any) -> None:
        self.latest.update(values)

    def reduce(self) -> dict[str, Any]:
        latest, self.latest = self.latest, {}
        return latest
