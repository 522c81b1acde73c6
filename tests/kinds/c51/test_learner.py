import numpy as np
import pytest
import torch

import drop7.c51
from drop7.game.state import canonical_states, legal_mask, pack
from drop7.kinds.c51.learner import C51Learner, remember
from drop7.kinds.c51.network import DuelingNetwork
from drop7.kinds.c51.player import C51Player, scaled_features
from drop7.kinds.c51.update import double_selection
from drop7.policies.names import shipped_policy
from drop7.policies.weights import arrays_of
from drop7.protocol.load import load_protocol
from drop7.training.interface import Context
from drop7.training.replay import ReplayBuffer
from drop7.training.self_play import Episodes
from tests.positions import positions


def test_the_frozen_player_is_the_torch_network():
    policy, states = shipped_policy("c51"), canonical_states(pack(positions(100)))[0]
    arrays, legal = arrays_of(policy.weights), legal_mask(states)
    network = DuelingNetwork(49, 7, 51, [64, 64], 32, 32, (0, 50), per_action=True)
    network.load_state_dict(
        {name.replace("layer", "layers"): torch.tensor(arrays[name]) for name in arrays if name != "scales"}
    )
    expected = network(torch.tensor(scaled_features(states, arrays["scales"])), torch.tensor(legal)).detach()
    player = C51Player(policy)
    assert player.distributions(states)[legal] == pytest.approx(expected.numpy()[legal], abs=1e-4)
    assert not legal.all()
    assert legal[np.arange(len(states)), player.choose(states)].all()


def test_the_online_network_picks_a_legal_action_and_the_target_one_values_it():
    def network(*advantages):
        made = DuelingNetwork(1, 3, 2, [], 1, 1, (0, 1))
        made.layers[-1].data = torch.tensor([[0.0, advantage] for advantage in advantages]).ravel()
        return made

    legal = torch.tensor([[False, True, True]])
    found = double_selection(network(9, 2, 1), network(0, -1, 1), torch.zeros(1, 1), legal)
    assert found[0].tolist() == pytest.approx(torch.tensor([0.0, -1]).softmax(dim=0).tolist())


def test_the_replay_mirrors_moves_and_bootstraps_only_a_capped_game():
    state = next(own for own in positions(20) if own != own.mirror())
    last, over = np.array([0, 0, 1, 0, 0, 1], bool), np.array([0, 0, 1, 0, 0, 0], bool)
    games = Episodes(pack([state, state.mirror()] * 3), np.array([1, 5] * 3), np.ones(6), last, over, None, {})
    kept = ReplayBuffer(8, 0.5, 2)
    remember(kept, games)
    assert len(np.unique(kept["states"], axis=0)) == len(set(kept["columns"])) == 1
    assert kept["rewards"].tolist() == [1.5, 1.5, 1, 1.5, 1, 0]
    assert kept["discounts"].tolist() == [0.25, 0, 0, 0.25, 0.5, 1]
    assert kept["ahead"].tolist() == [2, 0, 0, 2, 1, 0]
    remember(kept, games)
    assert len(kept["ahead"]) == 8


def test_the_exported_network_is_the_one_that_trains():
    settings = {"training.max_moves": 10, "c51.samples": 256}
    generator = torch.get_rng_state()
    learner = C51Learner(Context(load_protocol("c51").protocol.at(settings), {}))
    assert torch.equal(generator, torch.get_rng_state())
    learner.step(0, range(8))
    network, frozen = learner.trainer.online, arrays_of(learner.export().weights)
    assert type(network) is drop7.c51.DuelingNetwork
    assert network.layers[-2].any()
    assert all(np.array_equal(layer.detach(), frozen[f"layer.{at}"]) for at, layer in enumerate(network.layers))
