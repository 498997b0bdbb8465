"""A word-level vocabulary counted from the corpus."""

import re
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from ktok.tokenizing.types import INNER_SPACE, Encoded

if TYPE_CHECKING:
    from ktok.tokenizing.loading import Loaded

CONTROLS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]

# Unicode's white space, which unlike Python's leaves out U+001C to U+001F.
_WORD = re.compile(r"[\S\x1c-\x1f]+")
_MORPHEME = re.compile("[^ ]+")


class WordNumbering:
    """The encoder of the counting pass: it numbers words as it meets them."""

    def __init__(self, of_morphemes: bool) -> None:
        self._split = (_MORPHEME if of_morphemes else _WORD).findall
        self._numbers: dict[str, int] = {}

    @property
    def words(self) -> list[str]:
        return [word.replace(INNER_SPACE, " ") for word in self._numbers]

    def encode(self, texts: list[str]) -> Encoded:
        numbers, split = self._numbers, [self._split(text) for text in texts]
        ids = np.fromiter((numbers.setdefault(w, len(numbers)) for words in split for w in words), np.int32)
        return Encoded(ids, np.array([len(words) for words in split], np.int64))


def choose_words(counts: Counter[str], min_count: int, size: int | None) -> list[str]:
    """The control tokens, then words from the commonest down, with ties in code point order."""
    words = [word for word, count in counts.items() if count >= min_count and word not in CONTROLS]
    return (CONTROLS + sorted(words, key=lambda word: (-counts[word], word)))[:size]


def word_tokenizer(words: list[str], of_morphemes: bool) -> "Loaded":
    from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

    from ktok.tokenizing.loading import Loaded

    backend = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, unk_token="[UNK]"))
    backend.add_special_tokens(CONTROLS)
    if of_morphemes:
        separators = normalizers.Replace(Regex(rf"[^\S{INNER_SPACE}]"), "\t")
        backend.normalizer = normalizers.Sequence([separators, normalizers.Replace(INNER_SPACE, " ")])
        backend.pre_tokenizer = pre_tokenizers.Split("\t", "removed")
    else:
        backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return Loaded(backend, {token.strip("[]").lower(): token for token in CONTROLS})
