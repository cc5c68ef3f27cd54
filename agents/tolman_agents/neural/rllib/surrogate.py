"""An actor-critic under RLlib's PPO learner, with its clipped surrogate loss."""

import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from tolman_agents.neural.encoding import Image
from tolman_agents.neural.networks import as_array
from tolman_agents.neural.rllib.actor_critic import LSTM, OPEN, FeedForward, PolicyTrainer
from tolman_agents.neural.rllib.trainer import Array, LocalLearner


class SurrogateLearner(LocalLearner, PPOTorchLearner):
    """RLlib's PPO loss. Advantages come with the batch, since no connector is built."""


class SurrogateTrainer(PolicyTrainer):
    """A policy, and on-policy learning of it. Sequences are padded to one length."""

    def __init__(
        self,
        features: int,
        actions: int,
        seed: int,
        device: str,
        *,
        image: Image | None,
        hidden: int,
        lstm: bool,
        clip: float,
        entropy: float,
    ) -> None:
        config = PPOConfig()  # type: ignore[no-untyped-call]
        config.training(clip_param=clip, entropy_coeff=entropy, use_kl_loss=False, kl_coeff=0.0)
        # RLlib clips the squared error of value, which leaves a large error without a gradient.
        config.vf_clip_param = np.inf
        config.learners(learner_class=SurrogateLearner)
        network = LSTM if lstm else FeedForward
        sizes = {"sizes": (features, actions, hidden), "image": image}
        config.rl_module(rl_module_spec=RLModuleSpec(network, model_config=sizes))
        super().__init__(config, features, actions, seed, device)

    def evaluate(
        self, features: Array, open_actions: Array, memories: Array
    ) -> tuple[Array, Array]:
        """The log-probability of each action, and the value, all along each sequence."""
        columns = {Columns.OBS: features, OPEN: open_actions, Columns.STATE_IN: memories}
        batch = self._tensors(columns)
        with torch.no_grad():
            outputs = self.network.forward_train(batch)
            values = self.network.compute_values(batch, outputs[Columns.EMBEDDINGS])
        return as_array(outputs[Columns.ACTION_DIST_INPUTS].log_softmax(-1)), as_array(values)

    def update(
        self,
        rate: float,
        *,
        epochs: int,
        features: Array,
        open_actions: Array,
        memories: Array,
        actions: Array,
        acted: Array,
        log_policy: Array,
        advantages: Array,
        returns: Array,
    ) -> None:
        """A gradient step in each epoch, on the steps that were `acted` on under `log_policy`."""
        columns = {
            Columns.OBS: features,
            Columns.STATE_IN: memories,
            Columns.ACTIONS: actions,
            Columns.ACTION_DIST_INPUTS: log_policy,
            Columns.ACTION_LOGP: np.take_along_axis(log_policy, actions[..., None], -1)[..., 0],
            Columns.ADVANTAGES: advantages,
            Columns.VALUE_TARGETS: returns,
            Columns.LOSS_MASK: acted,
            OPEN: open_actions,
        }
        self._update(rate, columns, epochs)
