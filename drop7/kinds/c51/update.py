"""C51's gradient steps. They run in torch on a card, and in kernels that are several times as fast on the CPU."""

import copy

import numpy as np
import torch
from torch import Tensor

from drop7.arena.threads import Team
from drop7.kinds.c51.atoms import Support
from drop7.kinds.c51.backward import Lesson, Shards, fill_shards
from drop7.kinds.c51.layout import Layout
from drop7.kinds.c51.network import DuelingNetwork
from drop7.kinds.c51.settings import C51, Network
from drop7.kinds.c51.steps import bellman, cross_entropy, expected_value, gather_actions
from drop7.policies.layers import layers, sizes
from drop7.simd.arrays import Arrays, Singles
from drop7.training.trainable import Trainable, fill_xavier, on_device, tensor_layers

_BY_MOVE = ("now", "later", "columns", "rewards", "discounts")
_MOST_FOR_KERNELS = 2**18
"""Parameters. Past this the weights outgrow the caches, and torch's blocked products are the better ones."""


def double_selection(online: DuelingNetwork, target: DuelingNetwork, states: Tensor, legal: Tensor) -> Tensor:
    """The target network's distribution for the legal action that the online one prefers."""
    with torch.no_grad():
        worths = expected_value(online(states, legal), online.support)
        best = worths.masked_fill(~legal, -torch.inf).argmax(dim=1)
        return gather_actions(target.logits(states, legal), best).softmax(dim=1)


class Trainer:
    """The online network and its target. The layers of each are views of one flat tensor."""

    def __init__(self, network: DuelingNetwork, seed: int, device: str) -> None:
        self.device = device
        self.shapes = [tuple(layer.shape) for layer in network.layers]
        parameters = np.zeros(sum(sizes(self.shapes)), np.float32)
        matrices = layers(parameters, self.shapes)[::2]
        hidden = [*matrices[:-3], matrices[-2]] if network.dueling else matrices[:-1]
        fill_xavier(hidden, seed)  # each head's output starts at 0
        self.trainable = Trainable(parameters, self.shapes, device)
        self.target_flat = self.trainable.flat.clone()
        self.target = copy.deepcopy(network)
        self.online = network
        self.online.support = self.target.support = network.support.to(device)
        self.online.layers = torch.nn.ParameterList(self.trainable.layers)
        self.trainable.layers = list(self.online.layers)  # the list has wrapped them, and gradients reach those
        self.target.layers = torch.nn.ParameterList(tensor_layers(self.target_flat, self.shapes))

    @property
    def support(self) -> Singles:
        return self.online.support.cpu().numpy()

    def state(self) -> Arrays:
        return self.trainable.state() | {"target": self.target_flat.cpu().numpy()}

    def restore(self, state: Arrays) -> None:
        self.trainable.restore(state)
        self.target_flat.copy_(torch.tensor(state["target"]))

    def update(self, samples: Arrays, settings: C51, rate: float, team: Team) -> float:
        """Train on moves whose `now` and `later` are rows of `features` and `legal`. Returns the mean loss."""
        if self.device == "cpu" and len(self.target_flat) <= _MOST_FOR_KERNELS:
            return self.update_in_kernels(samples, settings, rate, team)
        return self.update_in_torch(samples, settings, rate).item()

    def update_in_kernels(self, samples: Arrays, settings: C51, rate: float, team: Team) -> float:
        layout = Layout(self.shapes)
        network = (layout.table, self.online.dueling, Support.of(self.online.support.numpy()))
        lesson = Lesson(**samples)
        shards = Shards.empty(layout)
        flat = self.trainable.flat.numpy()
        target = layout.weights(self.target_flat.numpy())
        starts = range(0, len(lesson.now), settings.minibatch)
        first = int(self.trainable.steps[0]) + 1
        for number, (start, pace) in enumerate(
            zip(starts, self.trainable.paces(len(starts), rate), strict=True), first
        ):
            size = min(settings.minibatch, len(lesson.now) - start)
            team.run(fill_shards, *network, layout.weights(flat), target, lesson, start, size, shards)
            self.trainable.descend_on_cpu(layout.flat_gradient(shards.gradients), pace, settings.gradient_norm)
            if number % settings.target_every == 0:
                self.target_flat.copy_(self.trainable.flat)
                target = layout.weights(flat)
        return float(shards.losses.sum() / len(starts))

    def update_in_torch(self, samples: Arrays, settings: C51, rate: float) -> Tensor:
        """The samples move to the device once, and the loop never waits for it."""
        data = {name: on_device(array, self.device) for name, array in samples.items()}

        def seen(rows: Tensor) -> tuple[Tensor, Tensor]:
            return data["features"].index_select(0, rows), data["legal"].index_select(0, rows)

        def step(moves: Tensor, pace: Tensor) -> Tensor:
            now, later, columns, rewards, discounts = (data[name].index_select(0, moves) for name in _BY_MOVE)
            following = double_selection(self.online, self.target, *seen(later))
            targets = bellman(rewards, following, discounts == 0, discounts, self.online.support)
            loss = cross_entropy(gather_actions(self.online.logits(*seen(now)), columns), targets)
            self.trainable.descend(self.trainable.gradient(loss), pace, settings.gradient_norm)
            return loss.detach()

        minibatches = torch.arange(len(samples["now"]), device=self.device).split(settings.minibatch)
        first = int(self.trainable.steps[0]) + 1
        paces = on_device(self.trainable.paces(len(minibatches), rate), self.device)
        losses = []
        for number, (moves, pace) in enumerate(zip(minibatches, paces, strict=True), first):
            losses.append(step(moves, pace))
            if number % settings.target_every == 0:
                self.target_flat.copy_(self.trainable.flat)
        return torch.stack(losses).mean()


def trainer_for(shape: Network, inputs: int, actions: int, per_action: bool, seed: int, device: str) -> Trainer:
    widths = (shape.shared, shape.value_head, shape.advantage_head)
    with torch.random.fork_rng(devices=[]):  # its own starting weights are replaced, and leave no trace
        network = DuelingNetwork(inputs, actions, shape.atoms, *widths, per_action=per_action, dueling=shape.dueling)
    support = np.linspace(shape.lowest_return, shape.highest_return, shape.atoms, dtype=np.float32)
    network.support = torch.from_numpy(support)
    return Trainer(network, seed, device)
