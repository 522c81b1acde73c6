"""The percentile bootstrap, on draws that no NumPy release can change.

NumPy promises the raw stream of PCG64, but not what its `Generator` makes of it. So the step from raw bits to an index
is here: Lemire's method on 32 bits at a time, low half first, which is what stored runs were drawn with.
"""

import numpy as np
from numpy.typing import NDArray

from drop7.simd.arrays import Floats
from drop7.simd.jit import kernel
from drop7.store.observer import Progress, unwatched

_RESAMPLES = 20_000
_SEED = 0xB0071EAF
_WORDS_AT_ONCE = 1 << 15
_DRAWS_PER_REPORT = 1 << 25


@kernel
def _add_draws(values: Floats, bits: NDArray[np.uint32], sums: Floats, drawn: int) -> int:
    """Go on with the resamples' sums, which hold `drawn` values so far. Returns how many they then hold."""
    count = len(values)
    unfair = (1 << 32) % count
    resample, taken = divmod(drawn, count)
    total = sums[resample]
    for at in range(len(bits)):
        scaled = np.int64(bits[at]) * count
        if scaled & 0xFFFFFFFF >= unfair:
            total += values[np.uint64(scaled >> 32)]
            taken += 1
            if taken == count:
                sums[resample] = total
                resample += 1
                total = 0.0
                taken = 0
                if resample == len(sums):
                    return resample * count
    sums[resample] = total
    return resample * count + taken


def warm_up_bootstrap() -> None:
    _add_draws(np.zeros(1), np.zeros(0, np.uint32), np.zeros(1), 0)


def bootstrap_bounds(values: Floats, progress: Progress = unwatched) -> tuple[float, float]:
    """One-sided 95% lower and upper bounds on the mean."""
    values = np.ascontiguousarray(values, np.float64)
    stream = np.random.PCG64(_SEED)
    sums = np.zeros(_RESAMPLES)
    drawn = 0
    while drawn < _RESAMPLES * len(values):
        bits = np.asarray(stream.random_raw(_WORDS_AT_ONCE), "<u8").view("<u4")
        before = drawn
        drawn = _add_draws(values, bits, sums, drawn)
        if drawn // _DRAWS_PER_REPORT > before // _DRAWS_PER_REPORT:  # a million games take minutes
            progress("Bootstrap", drawn // len(values), _RESAMPLES)
    progress("Bootstrap", _RESAMPLES, _RESAMPLES)
    lower, upper = np.quantile(sums / len(values), [0.05, 0.95])
    return float(lower), float(upper)
