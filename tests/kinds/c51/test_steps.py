"""The network and the distributional steps, at the sizes of the contract that they come from."""

import math

import pytest
import torch

from drop7 import c51

BATCH, INPUTS, ACTIONS, ATOMS = 32, 54, 45, 51
SUPPORT = torch.linspace(-2, 2, ATOMS)
FIVE = torch.linspace(-1, 1, 5)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(7)


def distributions(*shape):
    return torch.randn(*shape).softmax(dim=-1)


def close(found, expected):
    torch.testing.assert_close(found, torch.as_tensor(expected, dtype=found.dtype), atol=1e-5, rtol=0)


def plain_projection(targets, probabilities, support):
    lowest, highest, rows = support[0], support[-1], []
    for row, masses in zip(targets, probabilities, strict=True):
        rows.append([0.0] * len(support))
        for target, mass in zip(row, masses, strict=True):
            place = (min(max(target, lowest), highest) - lowest) / (highest - lowest) * (len(support) - 1)
            below, above = math.floor(place), math.ceil(place)
            rows[-1][below] += mass if below == above else mass * (above - place)
            rows[-1][above] += mass * (place - below)
    return rows


def test_shapes_and_mass_through_a_whole_step():
    online, target = c51.DuelingNetwork(INPUTS, ACTIONS), c51.DuelingNetwork(INPUTS, ACTIONS)
    assert [len(layer) for layer in online.layers][::2] == [256, 128, 64, ATOMS, 64, ACTIONS * ATOMS]
    close(online.support, SUPPORT)
    states, later = torch.randn(2, BATCH, INPUTS)
    predicted = target(later)
    assert predicted.shape == (BATCH, ACTIONS, ATOMS)
    close(predicted.sum(dim=2), torch.ones(BATCH, ACTIONS))
    worths = c51.expected_value(predicted, SUPPORT)
    assert worths.shape == (BATCH, ACTIONS)
    following = c51.gather_actions(predicted, worths.argmax(dim=1))
    close(c51.expected_value(following, SUPPORT), worths.amax(dim=1))
    targets = c51.bellman(torch.arange(BATCH) * 0.01 - 0.16, following, torch.arange(BATCH) % 5 == 0, 0.99, SUPPORT)
    assert targets.shape == (BATCH, ATOMS)
    close(targets.sum(dim=1), torch.ones(BATCH))

    loss = c51.cross_entropy(c51.gather_actions(online.logits(states), torch.arange(BATCH)), targets)
    loss.backward()
    assert 0 < loss < math.inf
    assert all(layer.grad.any() for layer in online.layers)
    assert all(layer.grad is None for layer in target.layers)


def test_logits_are_value_plus_advantage_less_its_mean_over_legal_actions():
    network = c51.DuelingNetwork(1, 3, atoms=2, shared=[1], value_head=1, advantage_head=1)
    with torch.no_grad():
        network.layers[-5][:], network.layers[-1][:] = torch.tensor([10, 20]), torch.tensor([1, 2, 3, 4, 8, 12])
    close(network.logits(torch.zeros(1, 1))[0], [[7, 16], [9, 18], [14, 26]])
    close(network.logits(torch.zeros(1, 1), torch.tensor([[True, True, False]]))[0, :2], [[9, 19], [11, 21]])


@pytest.mark.parametrize("per_action", [False, True])
def test_without_dueling_it_is_a_plain_perceptron(per_action):
    network = c51.DuelingNetwork(6, 3, atoms=5, shared=[8], advantage_head=4, per_action=per_action, dueling=False)
    sizes = [(6, 8), (8, 4), (4, 5 if per_action else 15)]
    first, second, last = (torch.nn.Linear(*size) for size in sizes)
    plain = torch.nn.Sequential(first, torch.nn.ReLU(), second, torch.nn.ReLU(), last)
    with torch.no_grad():
        for ours, theirs in zip(network.layers, plain.parameters(), strict=True):
            ours.copy_(theirs)
    states = torch.randn(2, *network.state_shape)
    close(network.logits(states), plain(states).reshape(2, 3, 5))


def test_projecting_onto_the_same_support_changes_nothing():
    masses = distributions(BATCH, ATOMS)
    close(c51.project(SUPPORT.expand(BATCH, -1), masses, SUPPORT), masses)


def test_a_projection_worked_by_hand():
    targets = torch.tensor([[-0.8, -0.2, 0.3, 0.7, 0.9], [-0.5, 0, 0.5, 0.8, 1]])
    masses = torch.tensor([[0.1, 0.2, 0.4, 0.2, 0.1], [0.2, 0.3, 0.2, 0.2, 0.1]])
    close(c51.project(targets, masses, FIVE), [[0.06, 0.12, 0.28, 0.38, 0.16], [0, 0.2, 0.3, 0.28, 0.22]])


@pytest.mark.parametrize("atoms", [2, 5, ATOMS])
def test_the_projection_is_the_plain_loops_on_atoms_between_them_and_beyond(atoms):
    support, masses = torch.linspace(-2, 2, atoms, dtype=torch.float64), distributions(BATCH, 40).double()
    targets = torch.cat([3 * torch.randn(BATCH, 30), support[torch.randint(atoms, (BATCH, 10))]], dim=1)
    close(c51.project(targets, masses, support), plain_projection(targets.tolist(), masses.tolist(), support.tolist()))


def test_the_bellman_step_is_the_plain_loops_and_a_terminal_row_keeps_only_its_reward():
    rewards, following, done = 2 * torch.randn(BATCH), distributions(BATCH, ATOMS), torch.rand(BATCH) < 0.4
    targets = [
        [r + (0 if end else 0.9 * atom) for atom in SUPPORT.tolist()]
        for r, end in zip(rewards.tolist(), done, strict=True)
    ]
    close(
        c51.bellman(rewards, following, done, 0.9, SUPPORT),
        plain_projection(targets, following.tolist(), SUPPORT.tolist()),
    )
    ends = c51.bellman(torch.tensor([0.5, 9, -0.25]), distributions(3, 5), torch.ones(3), 0.99, FIVE)
    close(ends, [[0, 0, 0, 1, 0], [0, 0, 0, 0, 1], [0, 0.5, 0.5, 0, 0]])


def test_cross_entropy_is_exact_and_stays_finite():
    close(c51.cross_entropy(torch.zeros(2, 4), torch.eye(4)[:2]), math.log(4))
    close(c51.cross_entropy(torch.tensor([[0.0, -1000]]), torch.tensor([[0.5, 0.5]])), 500)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: c51.DuelingNetwork(0, 3), "at least 1"),
        (lambda: c51.DuelingNetwork(3, 3, support=(1, 1)), "rising support"),
        (lambda: c51.DuelingNetwork(3, 3)(torch.zeros(2, 4)), r"states must have shape \(any, 3\), not \(2, 4\)"),
        (lambda: c51.expected_value(torch.zeros(2, 4), FIVE), "probabilities"),
        (lambda: c51.gather_actions(torch.zeros(2, 3, 5), torch.zeros(3, dtype=int)), "actions"),
        (lambda: c51.project(torch.zeros(2, 5), torch.zeros(1, 5), FIVE), "probabilities"),
        (lambda: c51.project(torch.zeros(2, 5), torch.zeros(2, 5), FIVE[:1]), "2 atoms"),
        (lambda: c51.bellman(torch.zeros(2, 1), torch.zeros(2, 5), torch.zeros(2), 0.9, FIVE), "rewards"),
        (lambda: c51.cross_entropy(torch.zeros(2, 5), torch.zeros(5)), "targets"),
    ],
)
def test_a_wrong_size_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
