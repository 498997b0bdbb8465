"""Ask a tokenizer's own normalizer and pre-tokenizer what each code point does."""

import unicodedata
from collections.abc import Callable
from functools import cache

import numpy as np

from ktok.format.tensors import Array
from ktok.tokenizing.kernel import layout
from ktok.tokenizing.reference import Reference

# Characters outside these are rare in Korean text, and go to the reference.
ASKED = (range(0xD800), range(0xE000, 0x10000), range(0x1F000, 0x1FB00))


def character_tables(reference: Reference, role_of: Callable[[str], int], mark: str) -> tuple[Array, Array]:
    """The `characters` and `expansions` tables."""
    characters = np.full(layout.TABLE_SIZE, layout.HARD, np.int32)
    expansions = [0]

    @cache
    def symbol(character: str) -> int:
        role = role_of(character)
        return ord(mark if role == layout.MARK else character) << layout.VALUE_SHIFT | role

    # Beside a short character that is itself replaced, a normalizer that works on graphemes shows it.
    before = reference.normalize("0²")
    line_after, space_after = reference.normalize("0\n²0")[1:], reference.normalize("0 0")[1:]
    for code_point in (code_point for span in ASKED for code_point in span):
        character = chr(code_point)
        image = reference.image(character)
        if _joins(character) or _joins(image[:1] or "0") or len(image) > layout.LONGEST_EXPANSION:
            continue
        if not ("가" <= character <= "힣" or "一" <= character <= "鿿"):  # These never reach a neighbour.
            if not _alike(reference, f"0{character} 0", f"0{image}{space_after}"):
                characters[code_point] = layout.HARD_TEXT
                continue
            expected = f"{before}{image}{before[1:]}{image}{line_after}"
            if not _alike(reference, f"0²{character}²{character}\n²0", expected):
                continue
        symbols = [symbol(part) for part in image]
        if any(part & layout.ROLE_MASK == layout.HARD for part in symbols):
            continue
        if len(symbols) != 1:
            expansions += [len(symbols), *symbols]
            symbols = [(len(expansions) - len(symbols) - 1) << layout.VALUE_SHIFT | layout.SEVERAL]
        characters[code_point] = symbols[0] | layout.LOST * reference.loses(character)
    return characters, np.array(expansions, np.int32)


def _alike(reference: Reference, text: str, expected: str) -> bool:
    found = reference.normalize(text)
    if reference.definition.is_sentencepiece:  # It folds spaces, which the kernel does by their role.
        return found.split(" ") == [word for word in expected.split(" ") if word]
    return found == expected


def _joins(character: str) -> bool:
    """Whether it may combine with what precedes it. Unassigned ones may, in a later Unicode."""
    vowel_or_final = "\u1161" <= character <= "\u1175" or "\u11a8" <= character <= "\u11c2"
    return vowel_or_final or unicodedata.category(character) in ("Mn", "Mc", "Me", "Cn")
