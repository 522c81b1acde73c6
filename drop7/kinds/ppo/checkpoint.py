"""The original experiment's checkpoint format, byte for byte, and the policy's use of it."""

import struct
from typing import NamedTuple

import numpy as np

from drop7.game.streams import fingerprint, hex64
from drop7.kinds.ppo.inputs import POLICY_INPUTS
from drop7.kinds.ppo.settings import MAGIC
from drop7.policies.layers import sizes
from drop7.simd.arrays import Singles
from drop7.store.errors import Drop7Error

HIDDEN = 64
POLICY_SHAPES = ((HIDDEN, POLICY_INPUTS), (HIDDEN,), (HIDDEN, HIDDEN), (HIDDEN,), (7, HIDDEN), (7,), (1, HIDDEN), (1,))
POLICY_PARAMETERS = sum(sizes(POLICY_SHAPES))

_VERSION = 1


def model_fingerprint(parameters: Singles, *datasets: int) -> int:
    """Of the parameters, and of the fingerprint of any data that they were fitted to."""
    return fingerprint(parameters.astype("<f4").tobytes() + np.array(datasets, "<u8").tobytes())


class Checkpoint(NamedTuple):
    name: str
    magic: bytes
    header: struct.Struct
    """The magic, the version, the sizes, any dataset's fingerprint, and the model's."""
    sizes: tuple[int, ...]
    """The last is the number of parameters."""

    def encode(self, parameters: Singles, *datasets: int) -> bytes:
        header = self.header.pack(
            self.magic, _VERSION, *self.sizes, *datasets, model_fingerprint(parameters, *datasets)
        )
        return header + parameters.astype("<f4").tobytes()

    def _fingerprints(self, data: bytes, source: object) -> list[int]:
        """From a header that fits, in a file of the right size."""
        if data[:8] != self.magic[: len(data)]:
            raise Drop7Error(f"{source}: this is not a {self.name} checkpoint (its first eight bytes are wrong)")
        if len(data) >= self.header.size:
            _, version, *fields = self.header.unpack_from(data)
            if version != _VERSION:
                raise Drop7Error(f"{source}: checkpoint version {version} is not {_VERSION}; a newer drop7 may read it")
            if (declared := fields[: len(self.sizes)]) != list(self.sizes):
                raise Drop7Error(f"{source}: the checkpoint declares sizes {declared}, not {list(self.sizes)}")
        size = self.header.size + 4 * self.sizes[-1]
        if len(data) != size:
            problem = "truncated" if len(data) < size else "oversized"
            raise Drop7Error(f"{source}: the checkpoint is {problem}: {len(data):,} bytes, not {size:,}; copy it again")
        return fields[len(self.sizes) :]

    def decode(self, data: bytes, source: object) -> Singles:
        *datasets, stored = self._fingerprints(data, source)
        parameters = np.frombuffer(data, "<f4", offset=self.header.size).astype(np.float32)
        if not np.isfinite(parameters).all():
            raise Drop7Error(f"{source}: checkpoint parameter {np.argmin(np.isfinite(parameters))} is non-finite")
        if (found := model_fingerprint(parameters, *datasets)) != stored:
            problem = f"its fingerprint is {hex64(found)}, not {hex64(stored)}"
            raise Drop7Error(f"{source}: the checkpoint is damaged: {problem}")
        return parameters


POLICY_CHECKPOINT = Checkpoint("policy", MAGIC, struct.Struct("<8sIIQ"), (POLICY_PARAMETERS,))
