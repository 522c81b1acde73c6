import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

from drop7.environments.gym.spaces import Actions, check_spaces, flattened, outlines
from drop7.store.errors import Drop7Error

SPACES = [Discrete(3, start=-1), Box(np.float32([-2, 0]), np.float32([2, 1])), MultiDiscrete([2, 3]), MultiBinary(2)]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_random_actions_fill_the_space_evenly(space):
    actions = Actions(space)
    drawn = actions.checked(np.array([actions.uniform(draw, None) for draw in range(3000)]))
    assert all(map(space.contains, drawn))
    assert drawn.mean(axis=0) == pytest.approx((actions.low + actions.high) / 2, abs=0.06)
    assert drawn.min(axis=0) == pytest.approx(actions.low, abs=0.01)
    assert drawn.max(axis=0) == pytest.approx(actions.high, abs=0.01)


def test_random_actions_keep_to_a_mask():
    assert {Actions(Discrete(4, start=1)).uniform(draw, np.array([0, 1, 0, 1])) for draw in range(40)} == {2, 4}


@pytest.mark.parametrize(
    ("space", "answer", "action"),
    [
        (Discrete(2), True, 1),
        (Discrete(2), [1.0], 1),
        (Discrete(2), 2, None),
        (Discrete(2), 0.5, None),
        (Discrete(2), [0, 1], None),
        (Box(-2, 2, (1,)), 0.5, [0.5]),
        (Box(-2, 2, (1,)), [9], [2]),
        (Box(-2, 2, (1,)), float("nan"), None),
        (MultiDiscrete([2, 3]), [1, 3], None),
    ],
)
def test_what_an_answer_stands_for(space, answer, action):
    found = Actions(space).of_answer(answer)
    assert (None if found is None else found.tolist()) == action


def test_unit_actions_span_the_bounds_and_stay_inside_them():
    assert Actions(SPACES[1]).of_units(np.array([[-1, 0], [0.5, 7]])).tolist() == [[-2, 0.5], [1, 1]]
    assert Actions(SPACES[0]).of_units(np.array([0, 2])).tolist() == [-1, 1]


def test_nested_observations_are_flattened_and_outlined():
    space = Dict(a=Discrete(3), b=Tuple([Box(0, 9, (2,))]))
    assert flattened(space, [{"a": 1, "b": (np.float32([4, 5]),)}]).tolist() == [[0, 1, 0, 4, 5]]
    assert outlines(space, SPACES[1]) == {
        "observations": "Dict(a: Discrete(3), b: Tuple(0: Box(2,)))",
        "actions": "Box(2,) from -2, 0 to 2, 1",
    }
    with pytest.raises(Drop7Error, match="observation space"):
        check_spaces(Dict(a=Text(4)), Discrete(2))


@pytest.mark.parametrize(
    ("space", "mask", "expected"),
    [
        (Discrete(3, start=-1), [1, 0, 1], {(-1,), (1,)}),
        (MultiDiscrete([3, 2], start=[0, 5]), [1, 0, 1, 0, 1], {(0, 6), (2, 6)}),
        (MultiBinary(2), [0, 1, 1, 1], {(1, 0), (1, 1)}),
    ],
)
def test_random_actions_keep_to_the_mask(space, mask, expected):
    actions = Actions(space)
    assert {tuple(np.ravel(actions.uniform(draw, np.array(mask)))) for draw in range(40)} == expected
    with pytest.raises(Drop7Error, match=f"must return {len(mask)} values"):
        actions.uniform(0, np.ones(9))
