"""The hand-written gradient against torch's."""

import numpy as np
import pytest

from drop7.arena.threads import Team
from drop7.kinds.c51.network import DuelingNetwork
from drop7.kinds.c51.update import Trainer
from drop7.protocol.load import load_protocol

SETTINGS = load_protocol("c51").protocol.c51


def trainer(shape, dueling):
    own = Trainer(DuelingNetwork(9, 7, *shape, (0, 6), per_action=True, dueling=dueling), 0, "cpu")
    for seed, flat in enumerate([own.trainable.flat, own.target_flat]):
        flat.numpy()[:] = np.random.default_rng(seed).normal(0, 0.25, len(flat))
    return own


def samples(count):
    random = np.random.default_rng(count)
    legal = random.random((50, 7)) < 0.7
    legal[:, 3] = True
    now, later = random.integers(50, size=(2, count))
    return {
        "features": random.normal(size=(50, 7, 9)).astype(np.float32),
        "legal": legal,
        "now": now,
        "later": later,
        "columns": np.where(legal[now], random.random((count, 7)), -1).argmax(axis=1),
        "rewards": random.uniform(-1, 3, count).astype(np.float32),
        "discounts": random.choice([0, 0.9, 1], count).astype(np.float32),
    }


@pytest.mark.parametrize("dueling", [True, False])
@pytest.mark.parametrize(
    ("shape", "count"), [((51, [64, 64], 32, 32), 256), ((2, [5], 3, 40), 3), ((64, [33, 7, 70], 65, 1), 75)]
)
def test_a_step_has_torchs_loss_and_gradient(shape, count, dueling):
    settings = SETTINGS.model_copy(update={"gradient_norm": 1e9})
    ours, twin = trainer(shape, dueling), trainer(shape, dueling)
    loss = ours.update_in_kernels(samples(count), settings, 0.01, Team(2))
    assert loss == pytest.approx(twin.update_in_torch(samples(count), settings, 0.01).item(), rel=1e-5)
    expected = twin.trainable.mean.numpy()
    assert ours.trainable.mean.numpy() == pytest.approx(expected, abs=2e-5 * np.abs(expected).max().item())


def test_many_steps_follow_torchs_and_threads_change_no_bit():
    settings = SETTINGS.model_copy(update={"minibatch": 40, "target_every": 2, "gradient_norm": 0.1})
    one, two, twin = (trainer((11, [16], 8, 8), False) for _ in range(3))
    one.update_in_kernels(samples(210), settings, 0.01, Team(1))
    two.update_in_kernels(samples(210), settings, 0.01, Team(2))
    twin.update_in_torch(samples(210), settings, 0.01)
    assert (one.trainable.flat == two.trainable.flat).all()
    assert one.trainable.flat.numpy() == pytest.approx(twin.trainable.flat.numpy(), abs=1e-4)
    assert (one.target_flat == one.trainable.flat).all()
