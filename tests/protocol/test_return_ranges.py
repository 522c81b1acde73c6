import gymnasium
import pytest

import drop7
from drop7.protocol.environment import EnvironmentTable
from drop7.protocol.return_ranges import get_return_range

TASKS = [
    name
    for name, spec in gymnasium.registry.items()
    if str(spec.entry_point).startswith(("gymnasium.envs.classic_control", "gymnasium.envs.toy_text"))
]


@pytest.mark.parametrize("name", TASKS)
def test_known_range_has_the_registered_cap_and_includes_random_returns(name):
    table = EnvironmentTable(id=name)
    if cap := gymnasium.spec(name).max_episode_steps:
        assert get_return_range(table, 100_000) == get_return_range(table.model_copy(update={"max_steps": cap}), cap)
    comparison = drop7.compare("random", env=name, games=8, max_moves=30)
    low, high = get_return_range(table, 30)
    assert comparison.to_json()["returnRange"] == {"low": low, "high": high, "assumed": False}
    assert all(low <= game["score"] <= high for game in comparison.policies[0].games)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"id": "CartPole-v1", "max_steps": 900, "wrappers": ["FlattenObservation"]}, (0, 900)),
        ({"id": "Taxi-v4"}, (-2000, 20)),
        ({"id": "CartPole-v1", "return_range": [5, 6]}, (5, 6)),
        ({"id": "CartPole-v1", "arguments": {"sutton_barto_reward": True}}, None),
        ({"id": "CartPole-v1", "wrappers": ["ClipReward"]}, None),
        ({"id": "mine:CartPole-v1"}, None),
    ],
)
def test_range_is_known_only_while_rewards_are_unchanged(table, expected):
    assert get_return_range(EnvironmentTable(**table), 1000) == expected
