"""The number of fitted values in a model, or in a part of one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ModelSize:
    parameter_count: int = 0
    parameter_bytes: int = 0

    @classmethod
    def from_arrays(cls, arrays: Iterable[np.ndarray]) -> ModelSize:
        """Count each field of a structured array, such as a tree's nodes, as a value."""
        size = cls()
        for array in arrays:
            field_count = len(array.dtype.names) if array.dtype.names else 1
            size += cls(array.size * field_count, array.nbytes)
        return size

    def __add__(self, other: ModelSize) -> ModelSize:
        return ModelSize(
            self.parameter_count + other.parameter_count,
            self.parameter_bytes + other.parameter_bytes,
        )
