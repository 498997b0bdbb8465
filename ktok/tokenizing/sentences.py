"""Where a window may end under `--overflow sentence`."""

import re

import numpy as np

from ktok.format.strings import Strings, character_starts
from ktok.format.tensors import Array, offsets_of

# How good a place it is to cut before a token.
INSIDE, WORD, LINE, SENTENCE = range(4)

# An analyzer puts spaces between morphemes, and may add a tag to each.
_TAG = r"(?:/[A-Za-z][A-Za-z+_-]*)?"
_CLOSERS = rf"(?:[\"'”’)\]」』]{_TAG}| [”’)\]」』]{_TAG})*"
_ENDS = {
    # Not the spaces in `2023. 4. 1.`, nor those that an analyzer puts into `3.5%`.
    WORD: re.compile(rf"(?:\d{_TAG}(?: ?[.,]{_TAG})? (?=[\d.,%])|\S)+"),
    LINE: re.compile(r"\S(?=[^\S\n]*\n)"),
    # A full stop counts after Hangul or a bracket, never after a digit or a list marker such as `가.`.
    SENTENCE: re.compile(
        rf"(?:(?<=[^\n])[가-힣ㄱ-ㅣ)\]”’]{_TAG} ?[.…]+|[?!。]+){_TAG}{_CLOSERS}(?=\s)"
        r"|(?<=[가-힣][다요])\.(?=[가-힣]{2})"
        r"|\S(?=[^\S\n]*\n\s*\n)"
    ),
}


def cut_ranks(texts: Strings, counts: Array, starts: Array) -> Array:
    """A rank for the place before each token. `starts` says at which of the texts' bytes each begins."""
    ranks = np.full(len(starts), INSIDE, np.uint8)
    bounds, characters = offsets_of(counts).tolist(), character_starts(texts.data)
    first_characters = np.searchsorted(characters, texts.offsets).tolist()
    for text, first_character, first, last in zip(texts, first_characters, bounds, bounds[1:]):
        positions = np.maximum.accumulate(starts[first:last])
        for rank, pattern in _ENDS.items():
            ends = characters[[first_character + match.end() for match in pattern.finditer(text)]]
            tokens = first + np.searchsorted(positions, ends)
            ranks[tokens[tokens < last]] = rank
    return ranks
