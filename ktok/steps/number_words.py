"""The step that stands in for the tokenizer in the counting pass of --build-vocab."""

import re
from functools import partial

import numpy as np
from msgspec.structs import replace

from ktok.batch import Batch, Coded, Tokens
from ktok.cache import TOKENS
from ktok.format.strings import Strings
from ktok.format.tensors import Array
from ktok.native import words
from ktok.native.kernel import MachineCode
from ktok.steps import distinct
from ktok.steps.base import KERNEL, LIBRARY, Step, Workspace, key_on
from ktok.steps.tokenize import TokenizedTexts, with_tokens
from ktok.tokenizing.types import INNER_SPACE

# Between Unicode's white space, which unlike Python's leaves out U+001C to U+001F.
_WORD = re.compile(r"[\S\x1c-\x1f]+")
_MORPHEME = re.compile("[^ \n]+")


class NumberedWords(TokenizedTexts):
    vocabulary: Strings | None = None


class NumberWords(Step, frozen=True):
    """A word's id is its number in the chunk's own vocabulary."""

    of_morphemes: bool

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        key = key_on(self, batch.content)
        found = workspace.result(TOKENS, key, NumberedWords, partial(self._number, batch.content, workspace))
        return replace(with_tokens(batch, found, key).with_texts(marks=None), vocabulary=found.vocabulary)

    def _number(self, texts: Strings, workspace: Workspace) -> NumberedWords:
        code = workspace.kernels(words.FIND_WORDS, *distinct.KERNELS)
        workspace.paths["count"] = KERNEL if code else LIBRARY
        ids, counts, vocabulary = self._by_kernels(texts, code) if code else self._by_pattern(texts)
        if INNER_SPACE.encode() in vocabulary.data.tobytes():
            vocabulary = Strings.of(word.replace(INNER_SPACE, " ") for word in vocabulary)
        return NumberedWords(Tokens(ids), counts, vocabulary=vocabulary)

    def _by_pattern(self, texts: Strings) -> tuple[Array, Array, Strings]:
        split = list(map((_MORPHEME if self.of_morphemes else _WORD).findall, texts))
        found = Coded.of(word for words in split for word in words)
        return found.codes, np.array(list(map(len, split)), np.int64), Strings.of(found.values)

    def _by_kernels(self, texts: Strings, code: list[MachineCode]) -> tuple[Array, Array, Strings]:
        find_words, *others = code
        most = (len(texts.data) + len(texts)) // 2  # Pages that stay unwritten cost nothing.
        (starts, ends), counts = np.empty((2, most), np.int64), np.empty(len(texts), np.int64)
        total = find_words(texts.data, texts.offsets, int(self.of_morphemes), starts, ends, counts)
        ids, vocabulary = distinct.distinct_strings(texts.data, starts[:total], ends[:total], others)
        return ids, counts, vocabulary
