"""Training and measuring the discriminator."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear, softplus

from drop7.game.streams import hash32, shuffle
from drop7.kinds.manifold_gail.discriminator import DISCRIMINATOR_PARAMETERS, DISCRIMINATOR_SHAPES
from drop7.kinds.manifold_gail.settings import Discriminator
from drop7.policies.layers import layers
from drop7.simd.arrays import Floats, Singles
from drop7.training.trainable import Trainable, fill_xavier, on_device

PairInputs = NDArray[np.float32]
"""(pairs, 2, 295), the positive first."""

_SHUFFLE_DOMAIN = 0x44495348


def untrained_discriminator(seed: int) -> Singles:
    parameters = np.zeros(DISCRIMINATOR_PARAMETERS, np.float32)
    fill_xavier(layers(parameters, DISCRIMINATOR_SHAPES)[:1], seed)
    return parameters


def pair_logits(weights: list[Tensor], pairs: Tensor) -> Tensor:
    """(pairs, 2, 295) → (pairs, 2)."""
    first, first_bias, output, output_bias = weights
    return torch.addmv(output_bias, linear(pairs.flatten(0, 1), first, first_bias).tanh(), output).view(-1, 2)


def fit(
    inputs: PairInputs, seed: int, settings: Discriminator, device: str, after_epoch: Callable[[], None]
) -> Trainable:
    network = Trainable(untrained_discriminator(seed), DISCRIMINATOR_SHAPES, device)
    pairs = on_device(inputs, device)
    against_label = on_device(np.array([-1, 1], np.float32), device)
    decays = np.full(DISCRIMINATOR_PARAMETERS, settings.weight_decay, np.float32)
    decays[-1] = 0
    decay = on_device(decays, device)
    order = np.arange(len(inputs))
    stream = hash32(seed ^ _SHUFFLE_DOMAIN)

    def step(batch: Tensor, pace: Tensor) -> Tensor:
        loss = softplus(pair_logits(network.layers, pairs.index_select(0, batch)) * against_label).mean()
        network.descend(network.gradient(loss).addcmul_(network.flat, decay), pace, settings.gradient_norm)
        return loss.detach()

    for _ in range(settings.epochs):
        stream = shuffle(order, stream)
        batches = on_device(order.copy(), device).split(settings.batch_pairs)
        paces = on_device(network.paces(len(batches), settings.learning_rate), device)
        for batch, pace in zip(batches, paces, strict=True):
            step(batch, pace)
        after_epoch()
    return network


def label_metrics(logits: Floats) -> dict[str, int | float]:
    """How well (pairs, 2) logits put positives above negatives. A tie counts as half."""
    positives, negatives = logits.T
    ranked = np.sort(negatives)
    beaten = (np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")) / 2
    return {
        "pairs": len(logits),
        "auc": float(beaten.mean() / len(logits)),
        "matchedPairRanking": float((np.sign(positives - negatives).mean() + 1) / 2),
        "loss": float(np.logaddexp(0, logits.clip(-40, 40) * [-1, 1]).mean()),
    }


def measure(network: Trainable, inputs: PairInputs) -> dict[str, int | float]:
    with torch.no_grad():
        logits = pair_logits(network.layers, on_device(inputs, str(network.flat.device)))
    return label_metrics(logits.cpu().numpy().astype(np.float64))
