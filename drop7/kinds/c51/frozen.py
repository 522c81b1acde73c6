"""A dueling network's layers in kernels, which sum in one order on every processor."""

import numpy as np

from drop7.policies.layers import Dense
from drop7.simd.arrays import Arrays, Singles


def named_layers(layers: list[Singles], support: Singles) -> Arrays:
    return {f"layer.{index}": layer for index, layer in enumerate(layers)} | {"support": support}


class FrozenNetwork:
    def __init__(self, arrays: Arrays, dueling: bool) -> None:
        self.support = arrays["support"]
        count = sum(name.startswith("layer.") for name in arrays) // 2
        heads = 2 if dueling else 1
        outputs = (count - 1, count - 3)[:heads]
        layers = [
            Dense(arrays[f"layer.{2 * at}"], arrays[f"layer.{2 * at + 1}"], relu=at not in outputs)
            for at in range(count)
        ]
        self._shared = layers[: -2 * heads]
        self._value_head = layers[-2 * heads : -2]
        self._advantage_head = layers[-2:]
        self._mean = Dense(self.support.reshape(1, -1), np.zeros(1, np.float32), relu=False)
        self.dueling = dueling

    def hidden(self, features: Singles) -> Singles:
        for layer in self._shared:
            features = layer(features)
        return features

    def value(self, hidden: Singles) -> Singles:
        return self._value_head[1](self._value_head[0](hidden))

    def advantages(self, hidden: Singles) -> Singles:
        return self._advantage_head[1](self._advantage_head[0](hidden))

    def means(self, distributions: Singles) -> Singles:
        return self._mean(distributions)[..., 0]
