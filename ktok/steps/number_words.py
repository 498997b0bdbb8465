"""The step that stands in for the tokenizer in the counting pass of --build-vocab."""

import re
from functools import partial

import numpy as np
from msgspec.structs import replace

from ktok.batch import Batch, Coded, Tokens
from ktok.cache import TOKENS
from ktok.format.strings import Strings
from ktok.steps.base import Step, Workspace, key_on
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
        found = workspace.result(TOKENS, key, NumberedWords, partial(self._number, batch.content))
        return replace(with_tokens(batch, found, key), vocabulary=found.vocabulary)

    def _number(self, texts: Strings) -> NumberedWords:
        split = list(map((_MORPHEME if self.of_morphemes else _WORD).findall, texts))
        words = Coded.of(word for words in split for word in words)
        vocabulary = Strings.of(word.replace(INNER_SPACE, " ") for word in words.values)
        return NumberedWords(Tokens(words.codes), np.array(list(map(len, split)), np.int64), vocabulary=vocabulary)
