"""A duelling Q-network under RLlib's DQN learner."""

from collections import defaultdict
from typing import Any, cast

import numpy as np
import torch
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.dqn.dqn_learner import QF_NEXT_PREDS, QF_PREDS, QF_TARGET_NEXT_PREDS
from ray.rllib.algorithms.dqn.torch.dqn_torch_learner import DQNTorchLearner
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.core.learner.utils import make_target_network
from ray.rllib.core.rl_module.apis import QNetAPI, TargetNetworkAPI
from ray.rllib.utils.metrics import TD_ERROR_KEY
from torch import nn

from tolman_agents.neural.encoding import NetworkSpec
from tolman_agents.neural.imitation import conservative_loss
from tolman_agents.neural.networks import Array, Tensors, as_array, as_tensor, dueling, zero_head
from tolman_agents.neural.replay import Rows
from tolman_agents.neural.rllib.trainer import (
    BLOCKED,
    IMITATED,
    OUTPUTS,
    LocalLearner,
    Network,
    Trainer,
)
from tolman_agents.neural.vision import first_layer

NEXT_OPEN = "next_open"


class QNetwork(Network, QNetAPI, TargetNetworkAPI):
    """Two hidden layers, which give a state's value and the advantage of each action."""

    def setup(self) -> None:
        features, actions, hidden, image, *_ = self.model_config["spec"]
        head = zero_head(hidden, 1 + actions)
        first = first_layer(features, hidden, image)
        self.online = nn.Sequential(first, nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), head)

    def make_target_networks(self) -> None:
        self.target = make_target_network(self.online)

    def get_target_network_pairs(self) -> list[tuple[Any, Any]]:
        return [(self.online, self.target)]

    def compute_q_values(self, batch: Tensors) -> Tensors:
        return {QF_PREDS: dueling(self.online(batch[Columns.OBS]))}

    def forward_target(self, batch: Tensors) -> Tensors:
        return {QF_PREDS: dueling(self.target(batch[Columns.OBS]))}

    def _forward_train(self, batch: Tensors, **kwargs: Any) -> Tensors:
        after = {Columns.OBS: batch[Columns.NEXT_OBS]}
        with torch.no_grad():
            # Double Q-learning picks the next action by these, so they alone need the mask.
            online_next = self.compute_q_values(after)[QF_PREDS].where(batch[NEXT_OPEN], BLOCKED)
            target_next = self.forward_target(after)[QF_PREDS]
        return self.compute_q_values(batch) | {
            QF_NEXT_PREDS: online_next,
            QF_TARGET_NEXT_PREDS: target_next,
        }


class QLearner(LocalLearner, DQNTorchLearner):
    """RLlib's DQN loss and target updates, without the connector that its `build` adds."""

    def build(self) -> None:
        TorchLearner.build(self)
        cast(QNetwork, self.module[DEFAULT_MODULE_ID]).make_target_networks()
        self.last_update_ts_by_mid = defaultdict(int)

    def imitation_loss(self, outputs: Tensors, actions: Any, weights: Any) -> torch.Tensor:
        return conservative_loss(outputs[QF_PREDS], actions, weights)


class QTrainer(Trainer):
    """Double Q-learning, with a target network that is updated every `interval` updates."""

    def __init__(self, spec: NetworkSpec, decay: float, discount: float, interval: int) -> None:
        config = DQNConfig()  # type: ignore[no-untyped-call]
        config.training(gamma=discount, target_network_update_freq=interval, double_q=True)
        config.grad_clip = None  # The Huber loss already bounds each error's gradient.
        config.learners(learner_class=QLearner)
        super().__init__(config, QNetwork, spec, decay)
        self.discount = discount

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"targets": dict(self.learner.last_update_ts_by_mid)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.learner.last_update_ts_by_mid.update(state["targets"])

    def values(self, features: Array) -> Array:
        """The value of each action: from shape (..., features) to (..., actions)."""
        with torch.inference_mode():
            outputs = self.network.compute_q_values(self._tensors({Columns.OBS: features}))
        return as_array(outputs[QF_PREDS])

    def hidden(self, features: Array) -> Array:
        """The activity of the last hidden layer."""
        with torch.no_grad():
            return as_array(self.network.online[:-1](as_tensor(features, self.device)))

    def update(
        self,
        lr: float,
        rows: Rows,
        features: Array,
        next_features: Array,
        weights: Array,
        imitated: Array,
    ) -> Array:
        """Learn from n-step windows, given the features of each one's first and last row.

        `weights` are the importance weights, and `imitated` those of the first actions in the
        imitation loss. Returns the absolute TD error of each window.
        """
        first, steps, last = rows[:, 0], rows[:, :-1], rows[:, -1]
        columns = {
            Columns.OBS: features,
            Columns.ACTIONS: first["action"],
            Columns.REWARDS: steps["reward"] @ self.discount ** np.arange(steps.shape[1]),
            Columns.TERMINATEDS: steps["terminated"].max(axis=1),
            Columns.NEXT_OBS: next_features,
            NEXT_OPEN: last["open"],
            "n_step": steps["acted"].sum(axis=1),
            "weights": weights,
        }
        if imitated.any():
            columns[IMITATED] = imitated
        logged = self._update(lr, columns)
        # RLlib's loss reads a NaN value as 0, and so stays finite when the network does not.
        as_array(logged[OUTPUTS][QF_PREDS])
        return as_array(logged[TD_ERROR_KEY])
