"""Parameters and gradients as maps from a name to a flat array, and the optimiser that steps them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drop7.simd.arrays import Floats, check_shape
from drop7.training.adam import Adam

Flat = dict[str, Floats]


def shaped(name: str, values: ArrayLike, *shape: int | None) -> Floats:
    """`values` as floats of this shape, where None stands for any size. Nothing is ever broadcast."""
    array = np.asarray(values, np.float64)
    check_shape(name, array, *shape)
    return array


def zeros(**sizes: int) -> Floats:
    for name, size in sizes.items():
        if size < 1:
            raise ValueError(f"{name} must be at least 1, not {size}")
    return np.zeros(tuple(sizes.values()))


def flatten(named: Mapping[str, Floats]) -> Floats:
    return np.concatenate([named[name] for name in sorted(named)])


def unflatten(flat: Floats, like: Mapping[str, Floats]) -> Flat:
    names = sorted(like)
    return dict(zip(names, np.split(flat, np.cumsum([len(like[name]) for name in names[:-1]], dtype=int)), strict=True))


class Model:
    def __init__(self, **arrays: Floats) -> None:
        self._arrays = arrays

    @property
    def weights(self) -> Floats:
        return self._arrays["weights"]

    def parameters(self) -> Flat:
        """Copies, flat and row-major, by sorted name."""
        return {name: self._arrays[name].flatten() for name in sorted(self._arrays)}

    def update(self, deltas: Mapping[str, ArrayLike]) -> None:
        """Add each delta. A parameter that isn't named stays as it is, and after an error they all do."""
        if unknown := deltas.keys() - self._arrays.keys():
            raise ValueError(
                f"there is no parameter {min(unknown)!r}; this model has {', '.join(sorted(self._arrays))}"
            )
        checked = {
            name: shaped(f"the delta of {name}", delta, self._arrays[name].size) for name, delta in deltas.items()
        }
        for name, delta in checked.items():
            self._arrays[name] += delta.reshape(self._arrays[name].shape)


class Ascent(Adam):
    """Climbs a model's gradient."""

    def __init__(self, model: Any) -> None:
        super().__init__(np.zeros_like(flatten(model.parameters())))
        self.model = model

    def step(self, gradient: Flat, rate: float) -> None:
        size, spread = self.track(flatten(gradient), rate)
        self.model.update(unflatten(size * self.mean / spread, gradient))
