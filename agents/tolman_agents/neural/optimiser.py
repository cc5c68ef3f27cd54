"""The optimiser of every torch agent."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor


class AdamW:
    """The fused kernel of `torch.optim.AdamW`, and so the same numbers, without that class.

    In networks as small as ours, the class spends several times as long on its bookkeeping as on
    the step, and it takes seconds to load torch's compiler. With `clip`, gradients are scaled
    down to that norm, taken over all of them together.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        *,
        decay: float = 0.0,
        beta2: float = 0.999,
        clip: float | None = None,
    ) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.decay, self.beta2, self.clip = decay, beta2, clip
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = torch.zeros((), device=self.parameters[0].device)

    def gradients(self, loss: Tensor) -> Sequence[Tensor]:
        gradients = torch.autograd.grad(loss, self.parameters)
        return clipped(gradients, self.clip) if self.clip else gradients

    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        self.steps += 1
        with torch.no_grad():
            torch._fused_adamw_(
                self.parameters,
                [gradient.contiguous() for gradient in gradients],  # The kernel ignores strides.
                self.means,
                self.squares,
                [],
                [self.steps] * len(gradients),
                lr=rate,
                beta1=0.9,
                beta2=self.beta2,
                weight_decay=self.decay,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )

    def minimise(self, loss: Tensor, rate: float) -> None:
        self.step(self.gradients(loss), rate)


def clipped(gradients: Sequence[Tensor], most: float) -> list[Tensor]:
    norm = float(torch.cat([gradient.flatten() for gradient in gradients]).norm())
    return [gradient * (most / norm) if norm > most else gradient for gradient in gradients]
