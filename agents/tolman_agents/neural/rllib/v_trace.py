"""An LSTM actor-critic under RLlib's IMPALA learner, made synchronous."""

import numpy as np
import torch
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.algorithms.impala.torch.impala_torch_learner import IMPALATorchLearner
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.learner import Learner
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.utils.schedules.scheduler import Scheduler

from tolman_agents.neural.encoding import Image
from tolman_agents.neural.networks import as_array
from tolman_agents.neural.rllib.actor_critic import LSTM, OPEN, PolicyTrainer
from tolman_agents.neural.rllib.trainer import IMITATED, OUTPUTS, Array, LocalLearner


class VTraceLearner(LocalLearner, IMPALATorchLearner):  # type: ignore[misc]
    """RLlib's V-trace loss, without the thread and queues that IMPALA's learner updates through."""

    config: IMPALAConfig
    update = Learner.update  # type: ignore[assignment]

    def build(self) -> None:
        TorchLearner.build(self)
        entropy = Scheduler(fixed_value_or_schedule=self.config.entropy_coeff, framework="torch")
        self.entropy_coeff_schedulers_per_module = {DEFAULT_MODULE_ID: entropy}


class VTraceTrainer(PolicyTrainer):
    """A policy with memory, and off-policy actor-critic learning of it."""

    def __init__(
        self,
        features: int,
        actions: int,
        seed: int,
        device: str,
        *,
        image: Image | None,
        hidden: int,
        decay: float,
        discount: float,
        entropy: float,
        value_weight: float,
    ) -> None:
        config = IMPALAConfig()  # type: ignore[no-untyped-call]
        config.training(gamma=discount, entropy_coeff=entropy, vf_loss_coeff=value_weight)
        config.learners(learner_class=VTraceLearner, num_learners=0)
        sizes = {"sizes": (features, actions, hidden), "image": image}
        config.rl_module(rl_module_spec=RLModuleSpec(LSTM, model_config=sizes))
        super().__init__(config, features, actions, seed, device, decay)

    def update(
        self,
        rate: float,
        *,
        features: Array,
        open_actions: Array,
        memories: Array,
        actions: Array,
        probabilities: Array,
        rewards: Array,
        terminated: Array,
        lengths: Array,
        imitated: Array,
    ) -> tuple[Array, Array]:
        """Learn from padded sequences, each with one observation more than its `lengths` steps.

        Gives the largest error of value in each, and the memories before their last column.
        """
        real = np.arange(actions.shape[1]) < lengths[:, None]
        # An infinite log-probability gives padding an importance weight of 0. V-trace then takes
        # the value of a truncated sequence's last observation as it is, and bootstraps from it.
        log_probabilities = np.log(np.where(real, probabilities, np.inf))
        columns = {
            Columns.OBS: features,
            Columns.STATE_IN: memories,
            Columns.ACTIONS: actions,
            Columns.ACTION_LOGP: log_probabilities,
            Columns.REWARDS: rewards,
            Columns.TERMINATEDS: terminated,
            Columns.LOSS_MASK: real,
            Columns.SEQ_LENS: lengths,
            OPEN: open_actions,
        }
        if imitated.any():
            columns[IMITATED] = imitated * real
        outputs = self._update(rate, columns)[OUTPUTS]
        with torch.no_grad():
            values = as_array(self.network.compute_values({}, outputs[Columns.EMBEDDINGS]))
        targets = rewards[:, :-1] + self.config.gamma * ~terminated[:, :-1] * values[:, 1:]
        errors = np.abs(targets - values[:, :-1]) * real[:, :-1]
        return errors.max(axis=1), as_array(outputs[Columns.STATE_OUT])
