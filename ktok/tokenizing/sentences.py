"""Where a window may end under `--overflow sentence`."""

import re
from functools import cache

import numpy as np

from ktok.format.strings import Strings, character_starts
from ktok.format.tensors import Array, offsets_of
from ktok.native.kernel import MachineCode
from ktok.native.sentences import INSIDE, LINE, SENTENCE, WORD, Tokens

END_OF_DIGITS = 0x20000  # No later code point is one.

# An analyzer puts spaces between morphemes, and may add a tag to each.
_TAG = r"(?:/[A-Za-z][A-Za-z+_-]*)?"
_CLOSERS = rf"(?:[\"'”’)\]」』]{_TAG}| [”’)\]」』]{_TAG})*"
_ENDS = {
    # Not the spaces in `2023. 4. 1.`, nor those that an analyzer puts into `3.5%`.
    WORD: rf"(?:\d{_TAG}(?: ?[.,]{_TAG})? (?=[\d.,%])|\S)+",
    LINE: r"\S(?=[^\S\n]*\n)",
    # A full stop counts after Hangul or a bracket, never after a digit or a list marker such as `가.`.
    SENTENCE: (
        rf"(?:(?<=[^\n])[가-힣ㄱ-ㅣ)\]”’]{_TAG} ?[.…]+|[?!。]+){_TAG}{_CLOSERS}(?=\s)"
        r"|(?<=[가-힣][다요])\.(?=[가-힣]{2})"
        r"|\S(?=[^\S\n]*\n\s*\n)"
    ),
}


def cut_ranks(texts: Strings, counts: Array, spans: Array, kernel: MachineCode | None) -> Array:
    """A rank for the place before each token."""
    ranks = np.full(len(spans), INSIDE, np.uint8)
    if kernel:
        kernel(texts.data, texts.offsets, _digits(), Tokens(offsets_of(counts), spans, ranks))
        return ranks
    bounds, characters = offsets_of(counts).tolist(), character_starts(texts.data)
    first_characters = np.searchsorted(characters, texts.offsets).tolist()
    for text, first_character, first, last in zip(texts, first_characters, bounds, bounds[1:]):
        positions = np.maximum.accumulate(spans[first:last, 0])
        for rank, pattern in _ENDS.items():
            ends = characters[[first_character + match.end() for match in re.finditer(pattern, text)]]
            tokens = first + np.searchsorted(positions, ends)
            ranks[tokens[tokens < last]] = rank
    return ranks


@cache
def _digits() -> Array:
    """For each code point, whether `\\d` matches it."""
    return np.char.isdecimal(np.arange(END_OF_DIGITS, dtype=np.uint32).view("U1")).view(np.uint8)
