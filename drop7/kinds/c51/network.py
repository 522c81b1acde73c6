"""The dueling network: for each atom, logits = value + advantage − the advantages' mean over actions."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from drop7.simd.arrays import check_shape


def _layer_shapes(
    inputs: int, shared: Sequence[int], value_head: int | None, advantage_head: int, atoms: int, advantages: int
) -> list[tuple[int, ...]]:
    """A weight matrix and its biases for each shared layer, then for each head's two layers."""
    trunk = [inputs, *shared]
    value = [] if value_head is None else [[trunk[-1], value_head, atoms]]
    chains = (trunk, *value, [trunk[-1], advantage_head, advantages])
    if min(map(min, chains)) < 1:
        raise ValueError("every size of the network must be at least 1")
    return [shape for chain in chains for into, out in itertools.pairwise(chain) for shape in ((out, into), (out,))]


def _head(layers: Sequence[Tensor], inputs: Tensor) -> Tensor:
    hidden = linear(inputs, layers[0], layers[1]).relu_()
    return linear(hidden, layers[2], layers[3])


class DuelingNetwork(nn.Module):
    """From (batch, inputs) to (batch, actions, atoms) probabilities.

    With `per_action`, states are (batch, actions, inputs), and every action passes through the same weights.
    The value head then sees their mean. Without `dueling` there is none, and the advantages are the logits.
    """

    support: Tensor

    def __init__(
        self,
        inputs: int,
        actions: int,
        atoms: int = 51,
        shared: Sequence[int] = (256, 128),
        value_head: int = 64,
        advantage_head: int = 64,
        support: tuple[float, float] = (-2.0, 2.0),
        per_action: bool = False,
        dueling: bool = True,
    ) -> None:
        super().__init__()
        if actions < 1 or atoms < 2 or not support[0] < support[1]:
            raise ValueError("a network needs an action, at least 2 atoms and a rising support")
        self.actions = actions
        self.state_shape = (actions, inputs) if per_action else (inputs,)
        self.dueling = dueling
        advantages = atoms * (1 if per_action else actions)
        shapes = _layer_shapes(inputs, shared, value_head if dueling else None, advantage_head, atoms, advantages)
        self.layers = nn.ParameterList(map(torch.zeros, shapes))
        for matrix in list(self.layers)[::2]:
            nn.init.xavier_uniform_(matrix)
        self.register_buffer("support", torch.linspace(*support, atoms))

    def logits(self, states: Tensor, legal: Tensor | None = None) -> Tensor:
        """Actions that aren't `legal` count in no mean."""
        check_shape("states", states, None, *self.state_shape)
        legal = states.new_ones(len(states), self.actions) if legal is None else legal
        check_shape("legal", legal, len(states), self.actions)
        layers = list(self.layers.parameters())
        hidden = states
        for at in range(0, len(layers) - (8 if self.dueling else 4), 2):
            hidden = linear(hidden, layers[at], layers[at + 1]).relu_()
        if not self.dueling:
            return _head(layers[-4:], hidden).reshape(*legal.shape, len(self.support))
        shares = (legal / legal.sum(dim=1, keepdim=True).clamp(min=1)).to(states.dtype)[:, None]
        value = _head(layers[-8:-4], shares @ hidden if states.ndim == 3 else hidden[:, None])
        advantages = _head(layers[-4:], hidden).reshape(*legal.shape, value.shape[2])
        return advantages + (value - shares @ advantages)

    def forward(self, states: Tensor, legal: Tensor | None = None) -> Tensor:
        return self.logits(states, legal).softmax(dim=2)
