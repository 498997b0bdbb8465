"""What KoBERT's two published tokenizer classes do to a text before SentencePiece sees it."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from ktok.format.tensors import Array

DOUBLED_QUOTES = ("``", "''")


class Preprocessing(NamedTuple):
    """With the names and the defaults that their configs have."""

    remove_space: bool = True
    keep_accents: bool = False
    do_lower_case: bool = False

    def apply(self, text: str) -> str:
        """Runs of spaces are left for SentencePiece, which folds them anyway."""
        for quotes in DOUBLED_QUOTES:
            text = text.replace(quotes, '"')
        text = text.translate(_images(self))
        return text.lower() if self.do_lower_case else text

    def origins(self, text: str) -> Array:
        """For each character of the result, the one of `text` that it came from. Then the length of `text`."""
        images, lower = _images(self), str.lower if self.do_lower_case else str
        sizes = np.array([len(lower(images[code_point])) for code_point in map(ord, text)], np.int64)
        sizes[[match.end() - 1 for match in re.finditer("|".join(DOUBLED_QUOTES), text)]] = 0
        return np.append(np.arange(len(text)).repeat(sizes), len(text))


class _Images(dict[int, str]):
    """For `str.translate`. All that NFKD would reorder is then removed, so it can go a character at a time."""

    def __init__(self, options: Preprocessing) -> None:
        self._options = options

    def __missing__(self, code_point: int) -> str:
        image = " " if self._options.remove_space and chr(code_point).isspace() else chr(code_point)
        if not self._options.keep_accents:
            image = "".join(part for part in unicodedata.normalize("NFKD", image) if not unicodedata.combining(part))
        return self.setdefault(code_point, image)


_images = cache(_Images)
