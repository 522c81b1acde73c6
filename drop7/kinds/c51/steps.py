"""The distributional steps. A support is evenly spaced and rising. Nothing here waits for the device."""

import torch
from torch import Tensor

from drop7.simd.arrays import check_shape


def _check_support(support: Tensor) -> int:
    check_shape("support", support, None)
    if len(support) < 2:
        raise ValueError(f"a support needs at least 2 atoms, not {len(support)}")
    return len(support)


def expected_value(probabilities: Tensor, support: Tensor) -> Tensor:
    """(…, atoms) → (…)."""
    check_shape("probabilities", probabilities, *[None] * (probabilities.ndim - 1), _check_support(support))
    return probabilities @ support


def gather_actions(distributions: Tensor, actions: Tensor) -> Tensor:
    """(batch, actions, atoms) and (batch) → (batch, atoms)."""
    check_shape("distributions", distributions, None, None, None)
    check_shape("actions", actions, len(distributions))
    return distributions.gather(1, actions[:, None, None].expand(-1, 1, distributions.shape[2])).squeeze(1)


def project(targets: Tensor, probabilities: Tensor, support: Tensor) -> Tensor:
    """Share the mass at each of (batch, points) `targets` between the two atoms around it."""
    atoms = _check_support(support)
    check_shape("targets", targets, None, None)
    check_shape("probabilities", probabilities, *targets.shape)
    position = ((targets - support[0]) * ((atoms - 1) / (support[-1] - support[0]))).clamp(0, atoms - 1)
    below = position.floor().clamp(max=atoms - 2)  # so a target on an atom still has two, one with no share
    upper = probabilities * (position - below)
    projected = probabilities.new_zeros(len(targets), atoms).scatter_add(1, below.long(), probabilities - upper)
    return projected.scatter_add(1, below.long() + 1, upper)


def bellman(rewards: Tensor, following: Tensor, done: Tensor, gamma: float | Tensor, support: Tensor) -> Tensor:
    """The distribution of reward + γ · following, or of the reward alone where done. γ may differ by row."""
    check_shape("following", following, None, _check_support(support))
    for name, rows in (("rewards", rewards), ("done", done), ("gamma", gamma)):
        if isinstance(rows, Tensor) and (name != "gamma" or rows.ndim):
            check_shape(name, rows, len(following))
    discounts = gamma * (1 - done.to(following.dtype))
    return project(rewards[:, None] + discounts[:, None] * support, following, support)


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The mean over a batch of (batch, atoms) logits. No gradient reaches the targets."""
    check_shape("logits", logits, None, None)
    check_shape("targets", targets, *logits.shape)
    return -(targets.detach() * torch.log_softmax(logits, dim=1)).sum(dim=1).mean()
