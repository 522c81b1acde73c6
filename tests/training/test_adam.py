import math

import numpy as np
import pytest
import torch

from drop7.kinds.linear.parameters import Ascent
from drop7.kinds.linear.values import ValueFunction
from drop7.store.errors import Drop7Error
from drop7.training.trainable import Trainable


def test_adam_equals_torchs():
    start = np.random.default_rng(0).normal(size=6).astype(np.float32)
    ours, theirs = Trainable(start, ((6,),), "cpu"), torch.tensor(start, requires_grad=True)
    optimiser = torch.optim.Adam([theirs], lr=0.1)
    for pace in torch.tensor(ours.paces(30, 0.1)):
        ours.descend(ours.gradient((ours.layers[0] ** 4).sum()), pace, 0.5)
        optimiser.zero_grad()
        (theirs**4).sum().backward()
        torch.nn.utils.clip_grad_norm_([theirs], 0.5)
        optimiser.step()
    np.testing.assert_allclose(ours.parameters(), theirs.detach(), atol=1e-4)
    ours.descend(torch.full((6,), math.nan), pace, 0.5)
    with pytest.raises(Drop7Error, match="non-finite"):
        ours.parameters()


def test_it_takes_the_same_steps_on_arrays_and_on_tensors():
    model, trainable = ValueFunction(5), Trainable(np.zeros(5, np.float32), [(5,)], "cpu")
    ascent = Ascent(model)
    for gradient in np.random.default_rng(0).normal(size=(30, 5)):
        ascent.step({"weights": gradient}, 0.1)
        trainable.descend(-torch.tensor(gradient).float(), torch.tensor(trainable.paces(1, 0.1)[0]), math.inf)
    assert abs(model.weights).max() > 0.1
    np.testing.assert_allclose(model.weights, trainable.parameters(), atol=1e-5)
