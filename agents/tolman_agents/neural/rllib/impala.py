"""An LSTM actor-critic under RLlib's IMPALA learner, made synchronous."""

import numpy as np
import torch
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.algorithms.impala.torch.impala_torch_learner import IMPALATorchLearner
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.learner import Learner
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.utils.schedules.scheduler import Scheduler

from tolman_agents.neural.encoding import NetworkSpec
from tolman_agents.neural.networks import Array, as_array
from tolman_agents.neural.replay import Rows
from tolman_agents.neural.rllib.actor_critic import LSTM, PolicyTrainer
from tolman_agents.neural.rllib.trainer import IMITATED, OUTPUTS, LocalLearner


class VTraceLearner(LocalLearner, IMPALATorchLearner):  # type: ignore[misc]
    """RLlib's V-trace loss, without the thread and queues that IMPALA's learner updates through."""

    config: IMPALAConfig
    update = Learner.update  # type: ignore[assignment]

    def build(self) -> None:
        TorchLearner.build(self)
        entropy = Scheduler(fixed_value_or_schedule=self.config.entropy_coeff, framework="torch")
        self.entropy_coeff_schedulers_per_module = {DEFAULT_MODULE_ID: entropy}


class VTraceTrainer(PolicyTrainer):
    """Off-policy actor-critic learning of an LSTM policy."""

    def __init__(
        self,
        spec: NetworkSpec,
        weight_decay: float,
        discount: float,
        entropy_coef: float,
        value_coef: float,
    ) -> None:
        config = IMPALAConfig()  # type: ignore[no-untyped-call]
        config.training(gamma=discount, entropy_coeff=entropy_coef, vf_loss_coeff=value_coef)
        config.learners(learner_class=VTraceLearner, num_learners=0)
        super().__init__(config, LSTM, spec, weight_decay)

    def update(
        self, lr: float, rows: Rows, features: Array, memories: Array, imitated: Array
    ) -> tuple[Array, Array]:
        """Learn from padded sequences, each with one observation more than it has steps.

        `imitated` is each step's weight in the imitation loss. Returns the largest absolute TD
        error in each sequence, and the memories before their last column.
        """
        rewards, terminated = rows["reward"], rows["terminated"]
        lengths = rows["acted"][:, :-1].sum(axis=1)
        real = np.arange(rows.shape[1]) < lengths[:, None]
        # An infinite log-probability gives padding an importance weight of 0. V-trace then takes
        # the value of a truncated sequence's last observation as it is, and bootstraps from it.
        columns = self._columns(rows, features, memories) | {
            Columns.ACTION_LOGP: np.log(np.where(real, rows["probability"], np.inf)),
            Columns.REWARDS: rewards,
            Columns.TERMINATEDS: terminated,
            Columns.LOSS_MASK: real,
            Columns.SEQ_LENS: lengths,
        }
        if imitated.any():
            columns[IMITATED] = imitated * real
        outputs = self._update(lr, columns)[OUTPUTS]
        with torch.no_grad():
            values = as_array(self.network.compute_values({}, outputs[Columns.EMBEDDINGS]))
        targets = rewards[:, :-1] + self.config.gamma * ~terminated[:, :-1] * values[:, 1:]
        errors = np.abs(targets - values[:, :-1]) * real[:, :-1]
        return errors.max(axis=1), as_array(outputs[Columns.STATE_OUT])
