"""The keys of the original's golden file: what both frozen networks say of one position."""

import struct
from typing import Any

import numpy as np

from drop7.environments.drop7.positions import FIXTURE, POSITIONS, finite_or_none
from drop7.game.state import canonical_states, pack, public_hashes
from drop7.game.streams import fingerprint, hex64
from drop7.kinds.manifold_gail.discriminator import manifold_logits
from drop7.kinds.ppo.checkpoint import model_fingerprint
from drop7.kinds.ppo.player import ResidualPlayer, predict
from drop7.simd.arrays import Singles


def _reflects_exactly(player: ResidualPlayer) -> bool:
    """Whether each position's mirror gets the mirrored column and the mirrored values."""
    lopsided = [state for state in POSITIONS if state != state.mirror()]
    direct = pack(lopsided)
    mirrors = pack([state.mirror() for state in lopsided])
    same_columns = np.array_equal(player.choose(direct), 6 - player.choose(mirrors))
    return same_columns and np.array_equal(player.values(direct), player.values(mirrors)[:, ::-1])


def _retains_metadata(player: ResidualPlayer) -> bool:
    """Whether a position's values depend on more than the position: on what was asked before it, or beside it."""
    together = player.values(pack(POSITIONS))
    apart = [player.values(pack([state]))[0] for state in reversed(POSITIONS)]
    return not np.array_equal(together, apart[::-1])


def original_keys(player: ResidualPlayer, discriminator: Singles) -> dict[str, Any]:
    action, reflected = player.choose(pack([FIXTURE, FIXTURE.mirror()])).tolist()
    state, _ = canonical_states(pack([FIXTURE]))
    (logits,), (value,) = predict(player.network, player.prior_weight, state)
    weights = np.exp(logits.astype(np.float64) - logits.max())
    probabilities = (weights / weights.sum()).astype(np.float32)
    (logit,) = manifold_logits(discriminator, state)
    model = model_fingerprint(player.parameters)
    packed = struct.pack("<15fIfQ", *logits, *probabilities, value, action + 1, logit, model)
    return {
        "format": "drop7-manifold-gail-golden-v1",
        "modelFingerprint": hex64(model),
        "fixturePublicHash": hex64(int(public_hashes(state)[0])),
        "action": action,
        "reflectedAction": reflected,
        "value": float(value),
        "discriminatorLogit": float(logit),
        "logits": finite_or_none(logits),
        "probabilities": finite_or_none(probabilities),
        "goldenFingerprint": hex64(fingerprint(packed)),
        "reflectionExact": _reflects_exactly(player),
        "metadataRetained": _retains_metadata(player),
    }
