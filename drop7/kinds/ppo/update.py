"""PPO's gradient steps: in torch on a card, and in kernels that are several times as fast on the CPU."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from drop7.arena.threads import Team, slices
from drop7.kinds.ppo.backward import LOGGED, WEIGHTS_ROOM, Lesson, Shards, fill_shards
from drop7.kinds.ppo.checkpoint import POLICY_PARAMETERS, POLICY_SHAPES
from drop7.kinds.ppo.folding import CENTRAL, LEFT, RIGHT, SYMMETRIC
from drop7.kinds.ppo.inputs import QUALITY_INPUTS
from drop7.kinds.ppo.refolding import SCALES, fold_weights, unfold_gradient
from drop7.kinds.ppo.settings import Ppo
from drop7.policies.layers import layers
from drop7.simd.arrays import Floats, Integers, Singles, aligned
from drop7.training.trainable import Trainable, on_device

_ILLEGAL = -1e9  # its probability is exactly 0, and unlike −∞ it leaves the entropy finite


class Batch(NamedTuple):
    """An iteration's samples. `inputs` is indexed by `rows`, and the rest by sample."""

    inputs: NDArray[np.int16]
    rows: Integers
    actions: Integers
    base_logits: Singles
    log_probabilities: NDArray[np.floating]
    advantages: NDArray[np.floating]
    returns: NDArray[np.floating]


def _training_layers() -> list[Integers]:
    """Checkpoint positions, rearranged so that folding the first layer needs no gather."""
    positions = layers(np.arange(POLICY_PARAMETERS), POLICY_SHAPES)
    first, first_bias, second, second_bias, policy, policy_bias, value, value_bias = positions
    blocks = [first.T[inputs] for inputs in (LEFT, RIGHT, CENTRAL, list(QUALITY_INPUTS))]
    heads = [np.vstack([policy, value]).T, np.concatenate([policy_bias, value_bias])]
    return [*blocks, first_bias, second.T, second_bias, *heads]


_LAYERS = _training_layers()
_TRAINING_ORDER = np.concatenate([layer.ravel() for layer in _LAYERS])
_CHECKPOINT_ORDER = np.argsort(_TRAINING_ORDER)


class TrainedNetwork:
    def __init__(self, parameters: Singles, device: str) -> None:
        self.device = device
        self.trainable = Trainable(parameters[_TRAINING_ORDER], tuple(layer.shape for layer in _LAYERS), device)
        self.shared_scale = on_device(SCALES[:SYMMETRIC, None].copy(), device)
        self.opposed_scale = on_device(SCALES[SYMMETRIC:, None].copy(), device)
        self.mirror_heads = on_device(np.eye(8, dtype=np.float32)[[6, 5, 4, 3, 2, 1, 0, 7]], device)

    def parameters(self) -> Singles:
        return self.trainable.parameters()[_CHECKPOINT_ORDER]

    def __call__(self, folded: Tensor) -> tuple[Tensor, Tensor]:
        """(count, 839) folded inputs → (count, 7) residuals and (count,) values, averaged over both mirror passes."""
        left, right, central, wide, first_bias, second, second_bias, heads, head_bias = self.trainable.layers
        bytewise = wide.unsqueeze(1).expand(-1, 2, -1).flatten(0, 1)
        summed = torch.cat([left + right, central, bytewise]) * self.shared_scale
        shared = torch.addmm(first_bias, folded[:, :SYMMETRIC], summed)
        opposed = folded[:, SYMMETRIC:] @ ((left - right) * self.opposed_scale)
        hidden = torch.addmm(second_bias, torch.cat([shared + opposed, shared - opposed]).tanh(), second).tanh()
        direct, mirrored = torch.addmm(head_bias, hidden, heads).chunk(2)
        residuals, values = torch.addmm(direct, mirrored, self.mirror_heads, beta=0.5, alpha=0.5).split([7, 1], dim=1)
        return residuals, values.squeeze(1)


def ppo_loss(
    logits: Tensor, values: Tensor, chosen: Tensor, old: Tensor, advantages: Tensor, returns: Tensor, settings: Ppo
) -> tuple[Tensor, Tensor]:
    """The mean loss, and the sums of LOGGED. `logits` and the one-hot `chosen` are (count, 7); the rest (count,)."""
    log_probabilities = logits.log_softmax(dim=1)
    change = (log_probabilities * chosen).sum(dim=1) - old
    ratio = change.exp()
    unclipped = ratio * advantages
    clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantages
    gain = torch.minimum(unclipped, clipped).sum()
    error = (values - returns).square().sum()
    entropy = -(log_probabilities.exp() * log_probabilities).sum()
    loss = (settings.value_weight * error - gain - settings.entropy_weight * entropy) / len(logits)
    with torch.no_grad():
        return loss, torch.stack([-gain, error / 2, entropy, -change.sum(), (clipped < unclipped).sum()])


def _table(batch: Batch) -> Singles:
    by_column = (np.maximum(batch.base_logits, _ILLEGAL), np.eye(7, dtype=np.float32)[batch.actions])
    return np.column_stack((*by_column, batch.log_probabilities, batch.advantages, batch.returns)).astype(np.float32)


def update_in_torch(network: TrainedNetwork, batch: Batch, orders: Integers, settings: Ppo) -> Tensor:
    """The data moves once, and the loop never waits for the device."""
    inputs = on_device(batch.inputs, network.device)
    table = on_device(_table(batch), network.device)
    row_of = on_device(batch.rows, network.device)

    def step(samples: Tensor, pace: Tensor) -> Tensor:
        base, chosen, scalars = table.index_select(0, samples).split([7, 7, 3], dim=1)
        residuals, values = network(inputs.index_select(0, row_of.index_select(0, samples)).float())
        old, advantages, returns = scalars.unbind(1)
        loss, sums = ppo_loss(base + residuals, values, chosen, old, advantages, returns, settings)
        network.trainable.descend(network.trainable.gradient(loss), pace, settings.gradient_norm)
        return sums

    minibatches = [part for epoch in on_device(orders, network.device) for part in epoch.split(settings.minibatch)]
    paces = on_device(network.trainable.paces(len(minibatches), settings.learning_rate), network.device)
    logged = [step(samples, pace) for samples, pace in zip(minibatches, paces, strict=True)]
    return torch.stack(logged).double().sum(dim=0) / orders.size


def update_in_kernels(network: TrainedNetwork, batch: Batch, orders: Integers, settings: Ppo, team: Team) -> Floats:
    lesson = Lesson(
        batch.inputs, batch.rows, _table(batch), settings.clip, settings.value_weight, settings.entropy_weight
    )
    flat = network.trainable.flat.numpy()
    weights = aligned((WEIGHTS_ROOM,))
    gradient = aligned(flat.shape)
    shards = Shards.empty()
    minibatches = [part for epoch in orders for part in slices(epoch, settings.minibatch)]
    for samples, pace in zip(
        minibatches, network.trainable.paces(len(minibatches), settings.learning_rate), strict=True
    ):
        fold_weights(flat, weights)
        team.run(fill_shards, weights, lesson, samples, shards)
        unfold_gradient(shards.gradients, gradient)
        network.trainable.descend_on_cpu(gradient, pace, settings.gradient_norm)
    return shards.logged.sum(axis=0)[: len(LOGGED)] / orders.size


def update(network: TrainedNetwork, batch: Batch, orders: Integers, settings: Ppo, team: Team) -> list[float]:
    """Train for an epoch on each row of `orders`, and return the means of LOGGED."""
    if network.device == "cpu":
        return update_in_kernels(network, batch, orders, settings, team).tolist()
    return update_in_torch(network, batch, orders, settings).tolist()
