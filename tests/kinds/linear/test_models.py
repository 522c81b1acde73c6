from copy import deepcopy

import numpy as np
import pytest

from drop7.linear import GaussianPolicy, Masked, QFunction, SoftmaxPolicy, ValueFunction

RANDOM = np.random.default_rng(7)
STATES, SLOPES, COEFFICIENTS = RANDOM.normal(size=(6, 4)), RANDOM.normal(size=(6, 3)), RANDOM.normal(size=6)
LEGAL = np.array([[1, 1, 1], [0, 1, 1], [1, 0, 1]] * 2, bool)


def randomised(model):
    model.update({name: RANDOM.normal(0, 0.5, len(own)) for name, own in model.parameters().items()})
    return model


POLICIES = {
    "softmax": (randomised(SoftmaxPolicy(3, 4)), STATES),
    "masked": (randomised(SoftmaxPolicy(3, 4)), Masked(STATES, LEGAL)),
    "shared": (randomised(SoftmaxPolicy(3, 4, shared=True)), Masked(RANDOM.normal(size=(6, 3, 4)), LEGAL)),
    "gaussian": (randomised(GaussianPolicy(3, 4, 0.7)), STATES),
}


def assert_is_the_gradient(gradient, model, function):
    assert gradient.keys() == model.parameters().keys()
    for name, own in gradient.items():
        slopes = []
        for nudge in 1e-6 * np.eye(len(model.parameters()[name])):
            up, down = deepcopy(model), deepcopy(model)
            up.update({name: nudge})
            down.update({name: -nudge})
            slopes.append((function(up) - function(down)) / 2e-6)
        assert own == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize("name", POLICIES)
def test_a_policys_gradients_scores_and_factors(name):
    policy, seen = POLICIES[name]
    actions, logs = policy.sample(seen, np.random.default_rng(1))[:2]
    assert logs == pytest.approx(policy.log_probability(seen, actions))
    gradient = policy.log_probability_gradient(seen, actions, COEFFICIENTS)
    assert_is_the_gradient(gradient, policy, lambda own: COEFFICIENTS @ own.log_probability(seen, actions))
    assert_is_the_gradient(policy.entropy_gradient(seen), policy, lambda own: own.entropy(seen).mean())

    scores, factors = policy.score_matrix(seen, actions), policy.kronecker_factors(seen, actions)
    assert COEFFICIENTS @ scores == pytest.approx(np.concatenate([gradient[key] for key in sorted(gradient)]))
    products = [np.kron(factors[key][1][2], factors[key][0][2]) for key in sorted(factors)]
    assert scores[2] == pytest.approx(np.concatenate(products))


def test_the_gaussians_mean_and_reparameterised_gradients():
    policy = POLICIES["gaussian"][0]
    assert_is_the_gradient(policy.mean_gradient(STATES, SLOPES), policy, lambda own: (SLOPES * own.mean(STATES)).sum())

    def actions(own):
        return own.sample(STATES, np.random.default_rng(1))[0]

    gradient = policy.reparameterised_gradient(STATES, actions(policy), SLOPES)
    assert_is_the_gradient(gradient, policy, lambda own: (SLOPES * actions(own)).sum())


def test_the_critics_gradients():
    value, q = randomised(ValueFunction(4)), randomised(QFunction(4, 3))
    assert_is_the_gradient(value.gradient(STATES, COEFFICIENTS), value, lambda own: COEFFICIENTS @ own.value(STATES))
    assert_is_the_gradient(
        q.gradient(STATES, SLOPES, COEFFICIENTS), q, lambda own: COEFFICIENTS @ own.q(STATES, SLOPES)
    )
    slopes = [(q.q(STATES, SLOPES + nudge) - q.q(STATES, SLOPES - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(3)]
    assert q.action_gradient(STATES, SLOPES) == pytest.approx(np.transpose(slopes), abs=1e-6)


def test_qs_slope_depends_on_the_state():
    q = QFunction.from_weights(2, 1, [1, 2, 0.5, 1, -3])
    assert q.action_gradient([[1, 0], [0, 1]], [[0], [0]]).tolist() == [[1.5], [-2.5]]
    assert q.q([[1, 1]], [[2]]).tolist() == [0]
    assert ValueFunction.from_weights([1, -2]).value([[3, 1]]).tolist() == [1]


def test_sampling_takes_the_first_action_that_the_running_sum_reaches():
    policy, draws = SoftmaxPolicy(4, 1), iter([0, 0.25, 0.26, 1, 1.5, 0, 1.5])
    actions, logs, indices = policy.sample(np.ones((5, 1)), draws.__next__)
    assert indices.tolist() == [0, 0, 1, 3, 3]
    assert actions[2].tolist() == policy.one_hot(1).tolist() == [0, 1, 0, 0]
    assert logs == pytest.approx(np.log([0.25] * 5))
    assert policy.sample(Masked(np.ones((2, 1)), np.array([[0, 1, 1, 0]] * 2, bool)), draws.__next__)[2].tolist() == [
        1,
        2,
    ]


def test_extreme_logits_and_deviations_are_floored():
    policy = SoftmaxPolicy.from_weights([[0], [-1e4]])
    assert policy.log_probability([[1]], [[0, 1]]) == pytest.approx([np.log(1e-300)])
    assert policy.probabilities(Masked(np.ones((1, 1)), np.zeros((1, 2), bool))).tolist() == [[0.5, 0.5]]
    assert GaussianPolicy(1, 1, 1e-9).std.tolist() == [1e-6]


def test_the_gaussian_by_hand_and_a_partial_update():
    policy = GaussianPolicy.from_weights([[1, 2], [3, 4]], std=2)
    actions, logs = policy.sample([[1, 0]], lambda: 0.5)
    assert actions.tolist() == [[2, 4]]
    assert logs == pytest.approx([-0.25 - np.log(8 * np.pi)])
    assert policy.entropy([[1, 0]]) == pytest.approx([1 + np.log(8 * np.pi)])
    policy.update({"weights": [0, 1, 0, 0]})
    assert [(name, own.tolist()) for name, own in policy.parameters().items()] == [
        ("log_std", [np.log(2)] * 2),
        ("weights", [1, 3, 3, 4]),
    ]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: SoftmaxPolicy(0, 2), "actions must be at least 1"),
        (lambda: ValueFunction(0), "features must be at least 1"),
        (lambda: QFunction(2, 0), "actions must be at least 1"),
        (lambda: GaussianPolicy(1, 1, 0), "std must be positive"),
        (lambda: SoftmaxPolicy(3, 2).logits(STATES), r"observations must have shape \(any, 2\), not \(6, 4\)"),
        (lambda: SoftmaxPolicy(3, 4).one_hot(3), "from 0 to 2"),
        (lambda: SoftmaxPolicy(3, 4).log_probability_gradient(STATES, SLOPES, [1]), "coefficients"),
        (lambda: GaussianPolicy(2, 4).log_probability(STATES, SLOPES), "actions"),
        (lambda: ValueFunction(4).gradient(STATES, [1]), "residuals"),
        (lambda: QFunction.from_weights(2, 1, [1, 2]), "weights"),
        (lambda: ValueFunction(4).update({"weights": [1]}), "the delta of weights"),
        (lambda: ValueFunction(1).update({"bias": [1]}), "no parameter 'bias'"),
    ],
)
def test_a_wrong_size_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
