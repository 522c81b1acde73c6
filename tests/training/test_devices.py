"""Training on a device that isn't the CPU, without a card.

Fake tensors on `meta` refuse a CPU operand and `.item()`; plain ones refuse `.cpu()`. So a pass under both shows that
no tensor is left behind and that nothing in the loop waits for the device.
"""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

from drop7.kinds.c51 import update as c51
from drop7.kinds.c51.network import DuelingNetwork
from drop7.kinds.manifold_gail import fitting as discriminator
from drop7.kinds.ppo.checkpoint import POLICY_PARAMETERS
from drop7.kinds.ppo.folding import FOLDED_INPUTS
from drop7.kinds.ppo.update import Batch, TrainedNetwork, update_in_torch
from drop7.protocol.load import load_protocol
from drop7.training.trainable import Trainable

pytestmark = pytest.mark.filterwarnings("ignore:Accessing the data pointer of FakeTensor")  # `deepcopy` does

MANIFOLD = load_protocol("manifold-gail").protocol


def train_ppo():
    order, zeros = np.arange(513), np.zeros(513)
    inputs, logits = np.zeros((513, FOLDED_INPUTS), np.int16), np.zeros((513, 7), np.float32)
    network = TrainedNetwork(np.zeros(POLICY_PARAMETERS, np.float32), "meta")
    return update_in_torch(
        network, Batch(inputs, order, order % 7, logits, zeros, zeros, zeros), order[None], MANIFOLD.ppo
    )


def train_discriminator():
    settings = MANIFOLD.discriminator.model_copy(update={"epochs": 1})
    return discriminator.fit(np.zeros((129, 2, 295), np.float32), 1, settings, "meta", lambda: None).flat


def train_c51():
    rows, zeros = np.arange(9), np.zeros(9, np.float32)
    trainer = c51.Trainer(DuelingNetwork(3, 7, 5, [4], 4, 4, per_action=True), 0, "meta")
    samples = {"features": np.zeros((9, 7, 3), np.float32), "legal": np.ones((9, 7), bool)}
    samples |= {"now": rows, "later": rows, "columns": rows % 7, "rewards": zeros, "discounts": zeros}
    settings = load_protocol("c51").protocol.c51.model_copy(update={"minibatch": 4, "target_every": 2})
    return trainer.update_in_torch(samples, settings, 0.1)


def under_both_modes(train):
    found = set()
    for mode in (nullcontext(), FakeTensorMode(allow_non_fake_inputs=True)):
        with mode:
            found.add(train().device.type)
    return found


TRAININGS = [train_ppo, train_discriminator, train_c51]


@pytest.mark.parametrize("train", TRAININGS)
def test_training_stays_on_its_device(train):
    assert under_both_modes(train) == {"meta"}


@pytest.mark.parametrize("train", TRAININGS)
@pytest.mark.parametrize(
    "bug",
    [lambda grad: grad.mul_(torch.ones(len(grad))), lambda grad: grad.sum().item(), lambda grad: grad.cpu()],
    ids=["stray operand", "item", "cpu"],
)
def test_a_planted_bug_is_caught(monkeypatch, train, bug):
    monkeypatch.setattr(Trainable, "descend", lambda self, gradient, *settings: bug(gradient))
    with pytest.raises((RuntimeError, NotImplementedError), match=r"(?i)meta|device"):
        under_both_modes(train)
