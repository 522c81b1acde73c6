from copy import deepcopy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import drop7
from drop7.gym import observation

ID = "drop7.gym:Drop7-v0"


@pytest.mark.filterwarnings("error")
def test_gymnasiums_own_checker_passes():
    check_env(gymnasium.make(ID, render_mode="rgb_array").unwrapped)


def test_an_observation_flattens_to_one_hot():
    environment = gymnasium.make(ID)
    space, seen = environment.observation_space, environment.reset(seed=0)[0]
    assert sum(space.nvec) == 504
    assert (gymnasium.spaces.unflatten(space, gymnasium.spaces.flatten(space, seen)) == seen).all()


def test_an_episode_is_the_seeded_game():
    (row,) = drop7.compare("fair:d1", first_seed=5, games=1).policies[0].games
    environment = gymnasium.make(ID, render_mode="ansi")
    seen, info = environment.reset(seed=5)
    assert (seen == observation(drop7.State("0" * 42 + "8" * 7, seen[49], 5))).all()
    assert (info["action_mask"].dtype, "# # # # # # #" in environment.render()) == (np.int8, True)
    steps = [environment.step(int(column)) for column in row["columns"]]
    assert sum(step[1] for step in steps) == row["score"]
    assert [step[2] for step in steps] == [False] * (row["moves"] - 1) + [True]
    assert all((step[4]["action_mask"] == (step[0][:7] == 0)).all() for step in steps)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_the_native_vector_gives_what_gymnasiums_own_does(mode):
    native = gymnasium.make_vec(ID, 3, autoreset_mode=mode, max_episode_steps=12)
    single = SyncVectorEnv([lambda: gymnasium.make(ID, max_episode_steps=12)] * 3, autoreset_mode=mode)

    def reset(seed, mask=None):
        ours, theirs = (
            own.reset(seed=seed, options=mask and {"reset_mask": np.array(mask)}) for own in (native, single)
        )
        np.testing.assert_equal(ours, theirs)

    reset(9)
    resets = {5: ([1, None, 3],), 20: (None, [False, True, False]), 33: (7, [True, False, True]), 41: (None,)}
    ended = illegal = 0
    for number, columns in enumerate(np.random.default_rng(0).integers(2, size=(1800, 3))):
        ours, theirs = native.step(columns), single.step(columns)
        np.testing.assert_equal(
            *([*own[:4], own[4] | {"final_obs": list(own[4].get("final_obs", ()))}] for own in (ours, theirs))
        )
        over = ours[2] | ours[3]
        ended, illegal = ended + over.sum(), illegal + ours[4]["illegal"].sum()
        if mode == AutoresetMode.DISABLED and over.any():
            reset(None, over.tolist())
        if number in resets:
            reset(*resets[number])
    assert ended > 3 * 128 and illegal


def test_the_documented_ways_to_the_mask():
    one, many = gymnasium.make(ID), gymnasium.make_vec(ID, 2)
    one.reset(), many.reset()
    assert one.get_wrapper_attr("action_masks")().tolist() == one.unwrapped.action_masks().tolist() == [1] * 7
    assert many.unwrapped.action_masks().tolist() == [[1] * 7] * 2


def test_the_vector_truncates_and_refuses_a_bad_column():
    environment = gymnasium.make_vec(ID, 2, max_episode_steps=2)
    environment.reset()
    assert [environment.step([3, 3])[3].all() for _ in range(3)] == [False, True, False]
    with pytest.raises(ValueError, match="0 to 6"):
        environment.step([3, 7])


def test_both_go_through_the_guard(lab):
    lab.protocol()
    with pytest.raises(drop7.Drop7Error, match="protected"):
        gymnasium.make(ID).reset(seed=0x7D000000)
    with pytest.raises(drop7.Drop7Error, match="`small`"):
        gymnasium.make_vec(ID, 4).reset(seed=0x12000000 - 3)


START = drop7.State("0000000000000000000000000000000050041006008889800", 3, 1)


@pytest.mark.parametrize(
    "given", [START, observation(START), observation(START).tolist(), f"{START.board} next 3 rise 1"]
)
def test_an_episode_starts_from_a_given_position(given):
    environment = gymnasium.make(ID)
    assert (environment.reset(seed=1, options={"state": given})[0] == observation(START)).all()
    seen, points, *_ = environment.step(6)
    outcomes = drop7.successors(START, 6, samples=2000)
    assert (bytes(seen), points) in {(bytes(observation(found.state)), found.points) for found in outcomes}
    assert environment.reset(seed=1)[0][:49].sum() == 7 * 8


def test_each_environment_of_a_vector_may_have_its_own_start():
    seen, _ = gymnasium.make_vec(ID, num_envs=3).reset(seed=0, options={"state": [START, None, START.mirror()]})
    assert (seen[::2] == [observation(START), observation(START.mirror())]).all()
    assert seen[1, :49].sum() == 7 * 8


def test_a_start_that_cannot_be_played_is_refused_and_a_misspelt_option_is_named():
    environment = gymnasium.make(ID)
    for given, message in ((drop7.State("8" * 49, 1, 1), "game is over"), (START.board, "next disc"), (7, "give a")):
        with pytest.raises(drop7.Drop7Error, match=message):
            environment.reset(options={"state": given})
    with pytest.warns(UserWarning, match="ignores the option 'State'"):
        environment.reset(options={"State": START})


def test_the_last_observation_keeps_the_disc_that_was_dropped_and_shows_the_rise_as_due():
    environment = gymnasium.make(ID)
    environment.reset(options={"state": drop7.State("8000000" * 7, 7, 1)})
    seen, _, terminated, *_ = environment.step(6)
    assert (terminated, seen[48:].tolist()) == (True, [7, 7, 0])


def test_deep_copy_has_the_position_but_not_the_future():
    def play(environment):
        return [environment.step(column)[0].tolist() for column in range(7)]

    environment = gymnasium.make("drop7.gym:Drop7-v0", render_mode="ansi")
    environment.reset(seed=5)
    expected = play(environment)
    environment.reset(seed=5)
    first, second = deepcopy(environment), deepcopy(environment)
    assert first.render() == environment.render()
    futures = [play(first), play(second), expected]
    assert all(futures.count(future) == 1 for future in futures)
    assert play(environment) == expected
