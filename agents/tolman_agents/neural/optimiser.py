"""The optimiser of every torch agent."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    """The numbers of `torch.optim.AdamW(fused=True)`, through torch's functional interface.

    In networks as small as ours, that class spends several times as long on its bookkeeping as on
    the step, and it takes seconds to load torch's compiler. With `max_norm`, gradients are clipped
    to that global norm.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        *,
        weight_decay: float = 0.0,
        beta2: float = 0.999,
        max_norm: float | None = None,
    ) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.weight_decay, self.beta2, self.max_norm = weight_decay, beta2, max_norm
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = [torch.zeros((), device=parameter.device) for parameter in self.parameters]

    def gradients(self, loss: Tensor) -> Sequence[Tensor]:
        gradients = torch.autograd.grad(loss, self.parameters)
        return clipped(gradients, self.max_norm) if self.max_norm else gradients

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], lr: float) -> None:
        adamw(
            self.parameters,
            [gradient.contiguous() for gradient in gradients],  # The kernel ignores strides.
            self.means,
            self.squares,
            [],
            self.steps,
            fused=True,
            lr=lr,
            beta1=0.9,
            beta2=self.beta2,
            weight_decay=self.weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def minimise(self, loss: Tensor, lr: float) -> None:
        self.step(self.gradients(loss), lr)


def clipped(gradients: Sequence[Tensor], max_norm: float) -> list[Tensor]:
    norm = float(torch.cat([gradient.flatten() for gradient in gradients]).norm())
    return [gradient * (max_norm / norm) if norm > max_norm else gradient for gradient in gradients]
