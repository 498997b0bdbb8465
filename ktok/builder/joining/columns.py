"""Join the columns of a collection's parts. Their types widen as they would have in one build."""

import math
from typing import NamedTuple

import numpy as np

from ktok.builder.packing.spill import EXACT_IN_FLOAT
from ktok.format.strings import Strings
from ktok.format.tensors import Array, Tensor


class Cells(NamedTuple):
    """One part's share of a column."""

    values: Array | Strings | None  # None if it lacks the column.
    kept: Array  # A mask.

    def staying(self) -> Array | Strings | None:
        return self.values if self.values is None or self.kept.all() else self.values.take(np.flatnonzero(self.kept))


def joined_column(name: str, parts: list[Cells]) -> tuple[str, dict[str, Tensor]]:
    """Its type, and its tensors."""
    filled = [(part.staying(), int(part.kept.sum())) for part in parts if part.kept.any()] or [(parts[0].staying(), 0)]
    numbers = [values for values, _ in filled if isinstance(values, np.ndarray)]
    whole = [values for values in numbers if values.dtype.kind == "i"]
    if len(whole) == len(filled):
        return "int64", {f"{name}/values": Tensor.of(np.concatenate(whole))}
    fits_float = all(np.abs(values).max(initial=0) <= EXACT_IN_FLOAT for values in whole)
    if numbers and fits_float and not any(isinstance(values, Strings) for values, _ in filled):
        floats = [np.full(count, math.nan) if values is None else np.asarray(values, float) for values, count in filled]
        return "float64", {f"{name}/values": Tensor.of(np.concatenate(floats))}
    strings = Strings.joined(_as_strings(values, count) for values, count in filled)
    return "string", {f"{name}/bytes": Tensor.of(strings.data), f"{name}/offsets": Tensor.of(strings.offsets)}


def _as_strings(values: Array | Strings | None, count: int) -> Strings:
    if values is None:
        return Strings(np.empty(0, np.uint8), np.zeros(count + 1, np.int64))
    if isinstance(values, Strings):
        return values
    were_whole = np.isnan(values).any() and not np.nan_to_num(values % 1).any()  # Only gaps made them floats.
    return Strings.of("" if math.isnan(cell) else str(int(cell) if were_whole else cell) for cell in values.tolist())
