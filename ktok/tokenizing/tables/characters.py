"""Ask a tokenizer's own normalizer and pre-tokenizer what each code point does."""

import unicodedata
from collections.abc import Callable
from functools import cache

import numpy as np

from ktok.format.tensors import Array
from ktok.native.tokenizer import layout
from ktok.tokenizing.reference import Reference

# Hangul, Hanja and private use, where Hancom keeps its symbols. These never reach a neighbour, and are asked in bulk.
BLOCKS = (
    range(0xAC00, 0xD7A4),
    range(0x4E00, 0xA000),
    range(0x3400, 0x4DC0),
    range(0xE000, 0xF900),
    range(0xF0000, 0xF2000),
)
# The rest of these are asked one by one. Any other character is rare in Korean text, and goes to the reference.
ASKED = (range(0x3400), range(0x4DC0, 0x4E00), range(0xA000, 0xAC00), range(0xF900, 0x10000), range(0x1F000, 0x1FB00))


class CharacterTables:
    """`role_of` gives the role of a normalized symbol, or of each symbol of a string if they all have the same."""

    def __init__(self, reference: Reference, role_of: Callable[[str], int], mark: str, has_odd_offsets: bool) -> None:
        self._reference = reference
        self._role_of = cache(role_of)
        self._mark = mark
        self._vanishing_flag = layout.IRREGULAR if has_odd_offsets else 0
        self._expansions = [0]
        self._space = reference.normalize("0 0")[1:-1]
        self._line_then_square = reference.normalize("0\n²0")[1:-1]
        self._square = reference.image("²")

    def build(self) -> tuple[Array, Array]:
        """The `characters` and `expansions` tables."""
        characters = np.full(layout.CODE_POINTS, layout.HARD, np.int32)
        for block in BLOCKS:
            characters[block.start : block.stop] = self._block_entries("".join(map(chr, block)))
        for span in ASKED:
            characters[span.start : span.stop] = [self._asked_entry(chr(code_point)) for code_point in span]
        return characters, np.array(self._expansions, np.int32)

    def _block_entries(self, block: str) -> list[int]:
        # A digit keeps the characters apart, and is in none of their images.
        images = self._reference.normalize(f"0{'0'.join(block)}0").split("0")[1:-1]
        if len(images) != len(block):
            return [self._asked_entry(character) for character in block]
        symbols = "".join(set("".join(images)) - {" "})
        are_parts = not symbols or self._role_of(symbols) == layout.PART
        known_role = (lambda symbol: self._role_of(" ") if symbol == " " else layout.PART) if are_parts else None
        return [self._entry(character, image, known_role or self._role_of) for character, image in zip(block, images)]

    def _asked_entry(self, character: str) -> int:
        if _may_join(character):
            return layout.HARD
        image = self._reference.image(character)
        if image and _may_join(image[0]):
            return layout.HARD
        # Digits stand for any plain neighbour. First: does the character change the space after it?
        if not self._normalizes_to(f"0{character} 0", f"0{image}{self._space}0"):
            return layout.HARD_TEXT
        # A normalizer that works on graphemes shows it beside ², which is short and is itself replaced.
        expected = f"0{self._square}{image}{self._square}{image}{self._line_then_square}0"
        if not self._normalizes_to(f"0²{character}²{character}\n²0", expected):
            return layout.HARD
        return self._entry(character, image, self._role_of)

    def _entry(self, character: str, image: str, role_of: Callable[[str], int]) -> int:
        roles = [role_of(symbol) for symbol in image]
        if len(image) > layout.LONGEST_EXPANSION or layout.HARD in roles:
            return layout.HARD
        symbols = [
            ord(self._mark if role == layout.MARK else symbol) << layout.VALUE_SHIFT | role
            for symbol, role in zip(image, roles)
        ]
        flags = layout.LOST if self._reference.loses(character, image) else 0
        if len(symbols) == 1:
            return symbols[0] | flags
        if not symbols or layout.BREAK in roles:
            flags |= self._vanishing_flag
        if not symbols:  # All of these share the first expansion, which is empty.
            return layout.SEVERAL | flags
        place = len(self._expansions)
        self._expansions += [len(symbols), *symbols]
        return place << layout.VALUE_SHIFT | layout.SEVERAL | flags

    def _normalizes_to(self, text: str, expected: str) -> bool:
        found = self._reference.normalize(text)
        if self._reference.definition.is_sentencepiece:  # It folds spaces, which the kernel does by their role.
            return found.split(" ") == [word for word in expected.split(" ") if word]
        return found == expected


def plain_characters(reference: Reference, role_of: Callable[[str], int]) -> tuple[Array, Array]:
    """The same tables, where only white space is replaced or splits words, and nothing depends on its neighbours."""
    characters = np.arange(layout.CODE_POINTS, dtype=np.int32) << layout.VALUE_SHIFT | layout.PART
    for character in filter(str.isspace, map(chr, ASKED[0])):
        image = reference.image(character)
        characters[ord(character)] = ord(image) << layout.VALUE_SHIFT | role_of(image)
    return characters, np.empty(0, np.int32)


def _may_join(character: str) -> bool:
    """Whether it may combine with what precedes it. Unassigned ones may, in a later Unicode."""
    vowel_or_final = "\u1161" <= character <= "\u1175" or "\u11a8" <= character <= "\u11c2"
    return vowel_or_final or unicodedata.category(character) in ("Mn", "Mc", "Me", "Cn")
