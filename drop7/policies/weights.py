"""Our own checkpoint format: safetensors, with the policy's kind and settings in the file."""

import struct
from typing import Any

import numpy as np
import orjson
import safetensors.numpy
from safetensors import SafetensorError

from drop7.policies.description import Policy
from drop7.simd.arrays import Arrays
from drop7.store.errors import Drop7Error
from drop7.store.files import canonical_json, check_format

UNNAMED = "the policy's weights"
_FORMAT = "drop7-policy-v1"
_KEY = "drop7"  # the only one: with several, safetensors orders them differently each time


def weighted_policy(kind: str, settings: dict[str, Any], arrays: Arrays) -> Policy:
    header = canonical_json({"format": _FORMAT, "kind": kind, "settings": settings}).decode()
    contiguous = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    return Policy(kind, settings, safetensors.numpy.save(contiguous, {_KEY: header}))


def arrays_of(data: bytes | None, source: object = UNNAMED) -> Arrays:
    try:
        arrays = safetensors.numpy.load(data or b"")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise Drop7Error(
            f"{source}: this is no policy checkpoint, or a damaged one ({error}); copy it again"
        ) from error
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise Drop7Error(f"{source}: `{name}` holds a non-finite weight")
    return arrays


def decode_weighted(data: bytes, source: object) -> Policy:
    arrays_of(data, source)
    try:
        (length,) = struct.unpack_from("<Q", data)
        header = orjson.loads(orjson.loads(data[8 : 8 + length])["__metadata__"][_KEY])
        check_format(header, _FORMAT, source)
        return Policy(str(header["kind"]), dict(header["settings"]), data)
    except (KeyError, TypeError, ValueError) as error:
        raise Drop7Error(f"{source}: these weights don't say what policy they are; play them through py:") from error
