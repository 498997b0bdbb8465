"""Byte-level tokenizers may leave a token's spaces out of its offsets. Their post-processor does that."""

from typing import Any

import numpy as np

from ktok.format.tensors import Array
from ktok.tokenizing.types import Trimming

SPACES = "Ġ \t\n\r"  # The first is the byte-level letter for a space. The others are in added tokens.


def trimming_of(processor: dict[str, Any] | None, vocabulary: dict[str, int]) -> Trimming | None:
    steps = [] if processor is None else processor.get("processors", [processor])
    if (step := next((step for step in steps if step.get("trim_offsets")), None)) is None:
        return None
    spaces = np.zeros((max(vocabulary.values()) + 1, 2), np.uint16)
    for token, number in vocabulary.items():
        spaces[number] = len(token) - len(token.lstrip(SPACES)), len(token) - len(token.rstrip(SPACES))
    return Trimming(spaces.tobytes(), keeps_prefix=step["add_prefix_space"])


def trimmed(trimming: Trimming, ids: Array, starts: Array, ends: Array, firsts: Array) -> tuple[Array, Array]:
    """`firsts` are the tokens that start a window."""
    leading, trailing = np.frombuffer(trimming.spaces, np.uint16).reshape(-1, 2)[ids].T
    if trimming.keeps_prefix:
        is_first = starts == 0
        is_first[firsts] = True
        leading = np.where(is_first & (leading == 1), 0, leading)
    starts = np.minimum(starts + leading, ends)
    return starts, np.where(ends >= trailing, np.maximum(ends - trailing, starts), ends)
