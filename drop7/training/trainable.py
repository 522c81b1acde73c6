"""A torch network's parameters as one flat tensor, so that a step is a few operations whatever its layers."""

import math

import numpy as np
import torch
from torch import Tensor

from drop7.game.streams import draws
from drop7.policies.layers import Shapes, sizes
from drop7.simd.arrays import Arrays, Singles
from drop7.store.errors import Drop7Error
from drop7.training.adam import BETA_1, BETA_2, EPSILON, Adam
from drop7.training.descent import descend


def fill_xavier(matrices: list[Singles], seed: int) -> None:
    """Fill (outputs, inputs) matrices, in order, from one Mulberry32 stream."""
    units = draws(seed, sum(matrix.size for matrix in matrices)) / 2**32
    for matrix in matrices:
        matrix[:] = ((2 * units[: matrix.size] - 1) * math.sqrt(6 / sum(matrix.shape))).reshape(matrix.shape)
        units = units[matrix.size :]


def on_device(array: np.ndarray, device: str) -> Tensor:
    return torch.from_numpy(array).to(device)


def tensor_layers(flat: Tensor, shapes: Shapes) -> list[Tensor]:
    return [part.view(shape) for part, shape in zip(flat.split(sizes(shapes)), shapes, strict=True)]


class Trainable(Adam):
    def __init__(self, parameters: Singles, shapes: Shapes, device: str) -> None:
        self.flat = on_device(parameters.copy(), device)
        self.layers = [layer.detach().requires_grad_() for layer in tensor_layers(self.flat, shapes)]
        super().__init__(torch.zeros_like(self.flat))

    def gradient(self, loss: Tensor) -> Tensor:
        return torch.cat([part.reshape(-1) for part in torch.autograd.grad(loss, self.layers)])

    def descend(self, gradient: Tensor, pace: Tensor, norm_limit: float) -> None:
        """Take one of the steps that `paces` has planned. Nothing here waits for the device."""
        gradient = gradient * (norm_limit / torch.linalg.vector_norm(gradient)).clamp(max=1)
        self.mean.lerp_(gradient, 1 - BETA_1)
        self.square.mul_(BETA_2).addcmul_(gradient, gradient, value=1 - BETA_2)
        spread = (self.square * pace[1]).sqrt_().add_(EPSILON)
        self.flat.addcdiv_(self.mean * pace[0], spread, value=-1)

    def descend_on_cpu(self, gradient: Singles, pace: Singles, norm_limit: float) -> None:
        descend(self.flat.numpy(), self.mean.numpy(), self.square.numpy(), gradient, pace, float(norm_limit))

    def parameters(self) -> Singles:
        parameters = self.flat.cpu().numpy().copy()
        if not np.isfinite(parameters).all():
            raise Drop7Error("a parameter became non-finite in training; lower the learning rate or the reward weights")
        return parameters

    def _tensors(self) -> dict[str, Tensor]:
        return {"parameters": self.flat, "mean": self.mean, "square": self.square}

    def state(self) -> Arrays:
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in self._tensors().items()}
        return arrays | {"steps": self.steps.copy()}

    def restore(self, state: Arrays) -> None:
        self.steps[:] = state["steps"]
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(state[name]))
