"""The random choices that a seed determines."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Floats = NDArray[np.float32]


class Dice:
    def __init__(self, *seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return bool(self._random.random() < probability)

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return int(self._random.integers(low, high + 1))

    def size(self, low: int, high: int) -> int:
        """As `between`, but each octave is as likely as the next."""
        return min(high, int(math.exp(self._random.uniform(math.log(low), math.log(high + 1)))))

    def real(self, low: float, high: float) -> float:
        return float(np.float32(self._random.uniform(low, high)))

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.between(0, len(choices) - 1)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return [items[index] for index in self._random.permutation(len(items))]

    def some(self, items: Sequence[T]) -> list[T]:
        """At least one, in any order."""
        return self.shuffled(items)[: self.between(1, len(items))]

    def normal(self, shape: Sequence[int], deviation: float = 1) -> Floats:
        return np.asarray(self._random.normal(0, deviation, shape), np.float32)

    def uniform(self, shape: Sequence[int], low: float, high: float) -> Floats:
        return np.asarray(self._random.uniform(low, high, shape), np.float32)
