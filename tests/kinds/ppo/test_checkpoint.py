import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drop7.game.streams import fingerprint
from drop7.kinds.manifold_gail.discriminator import DISCRIMINATOR_CHECKPOINT
from drop7.kinds.ppo.checkpoint import POLICY_CHECKPOINT
from drop7.store.errors import Drop7Error

POLICY = POLICY_CHECKPOINT.encode(np.linspace(-1, 1, 58_312, dtype=np.float32))
DISCRIMINATOR = DISCRIMINATOR_CHECKPOINT.encode(np.linspace(-1, 1, 7_129, dtype=np.float32), 77)
FORMATS = [(POLICY, POLICY_CHECKPOINT.decode), (DISCRIMINATOR, DISCRIMINATOR_CHECKPOINT.decode)]
each_format = pytest.mark.parametrize(("data", "decode"), FORMATS, ids=["policy", "discriminator"])


def test_byte_layouts_are_the_originals():
    assert struct.unpack_from("<QIIQf", POLICY) == (0x4437435552505031, 1, 58_312, fingerprint(POLICY[24:]), -1)
    sealed = fingerprint(DISCRIMINATOR[40:] + struct.pack("<Q", 77))
    assert struct.unpack_from("<QIIIIQQf", DISCRIMINATOR) == (0x44374D4741494C31, 1, 295, 24, 7_129, 77, sealed, -1)
    assert POLICY_CHECKPOINT.encode(POLICY_CHECKPOINT.decode(POLICY, "")) == POLICY
    assert DISCRIMINATOR_CHECKPOINT.encode(DISCRIMINATOR_CHECKPOINT.decode(DISCRIMINATOR, ""), 77) == DISCRIMINATOR


@each_format
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:5], "truncated"),
        (lambda data: data + b"\0", "oversized"),
        (lambda data: data[:-4] + struct.pack("<f", np.nan), "non-finite"),
        (lambda data: data[:-4] + struct.pack("<f", 0.5), "damaged"),
        (lambda data: data[:8] + b"\2" + data[9:], "version 2"),
        (lambda data: b"PK" + data, "is not a"),
    ],
)
def test_a_spoilt_checkpoint_is_named(data, decode, spoil, message):
    with pytest.raises(Drop7Error, match=f"mine.bin: .*{message}"):
        decode(spoil(data), "mine.bin")


@each_format
@given(at=st.integers(0, 48) | st.integers(0, 28_000), cut=st.integers(0, 9), inserted=st.binary(max_size=9))
def test_any_edit_is_refused(data, decode, at, cut, inserted):
    edited = data[:at] + inserted + data[at + cut :]
    if edited != data:
        with pytest.raises(Drop7Error, match=r"^mine\.bin: "):
            decode(edited, "mine.bin")
