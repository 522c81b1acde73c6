import numpy as np

from drop7.game.state import pack
from drop7.kinds.manifold_gail.inputs import discriminator_inputs
from drop7.kinds.ppo.inputs import MIRROR_ORDER, MODE, policy_inputs
from tests.plain.inputs import inputs
from tests.positions import canonical_positions, plain, positions


def test_network_inputs_equal_the_plain_twin():
    states = canonical_positions(150)
    policy, discriminator = policy_inputs(pack(states)), discriminator_inputs(pack(states))
    for index, state in enumerate(states):
        for found, expected in zip((policy, discriminator), inputs(*plain(state)), strict=True):
            np.testing.assert_allclose(found[index], expected, atol=1e-6, err_msg=str(state))
    assert policy[:, MODE : MODE + 5].any(axis=0).all()


def test_mirroring_permutes_the_policys_inputs_and_leaves_the_discriminators():
    states, mirrors = pack(positions(200)), pack([state.mirror() for state in positions(200)])
    assert (policy_inputs(states)[:, MIRROR_ORDER] == policy_inputs(mirrors)).all()
    np.testing.assert_allclose(discriminator_inputs(states), discriminator_inputs(mirrors), atol=1e-6)
