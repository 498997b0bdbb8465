"""Run Okt's kernels over texts."""

from typing import NamedTuple

import numpy as np

from ktok.analyzers.guards import PASSED_THROUGH
from ktok.analyzers.native_okt.tables import OktData
from ktok.analyzers.native_okt.unusual import UnusualWords
from ktok.format.strings import Strings
from ktok.format.tensors import Array
from ktok.native.hashing import trie_table
from ktok.native.kernel import MachineCode
from ktok.native.memo import new_memo
from ktok.native.okt import pieces, writing
from ktok.native.okt.layout import LONGEST_WORD, START, TAG, TAGS, Options
from ktok.native.okt.parsing import new_scratch

KERNELS = (pieces.CUT_TEXTS, writing.WRITE_PIECES)
PIECES_AT_ONCE = 1 << 16
FIRST_GROWTH = 2  # A guess at the output's size beside the input's. It doubles whenever it runs short.


class AnalyzedTexts(NamedTuple):
    texts: Strings
    passed_through: Array  # For each text, how many pieces a guard kept as they are.
    origins: Array  # If they were asked for: each morpheme's range of the input's bytes.


def options_for(user_nouns: list[str], stem: bool, with_tags: bool, keep_tags: tuple[str, ...]) -> Options:
    labels = Strings.of(f"/{tag}" if with_tags else "" for tag in TAGS)
    is_kept = np.array([not keep_tags or tag in keep_tags for tag in TAGS], np.uint8)
    nouns = trie_table({noun: 0 for noun in user_nouns if len(noun) <= LONGEST_WORD})
    return Options(nouns, int(stem), is_kept, labels.data, labels.offsets)


class NativeOkt:
    def __init__(self, code: list[MachineCode], data: OktData, options: Options) -> None:
        self._cut_texts, self._write_pieces = code
        self._tables = data.tables
        self._options = options
        self._unusual = UnusualWords(data.patterns)
        self._scratch = new_scratch()
        self._memo = new_memo()

    def analyze(self, texts: Strings, with_origins: bool = False) -> AnalyzedTexts:
        offsets, passed_through = np.zeros(len(texts) + 1, np.int64), np.zeros(len(texts), np.int32)
        text = np.empty(FIRST_GROWTH * len(texts.data) + writing.MOST_GROWTH, np.uint8)
        origins = np.empty((len(texts.data) if with_origins else 0, 2), np.uint32)  # Unwritten pages cost nothing.
        out = writing.Output(text, offsets[1:], np.zeros(4, np.int64), origins.ravel())
        reached, room = np.zeros(2, np.int64), np.empty((PIECES_AT_ONCE, 3), np.int64)
        while reached[pieces.TEXTS_DONE] < len(texts):
            found = room[: self._cut_texts(texts.data, texts.offsets, reached, room)]
            found = self._unusual.replace_in(found, texts.data)
            passed_starts = found[found[:, TAG] == TAGS.index(PASSED_THROUGH), START]
            np.add.at(passed_through, np.searchsorted(texts.offsets, passed_starts, side="right") - 1, 1)
            out = self._write(found, texts.data, out)
        written = Strings(out.text[: offsets[-1]], offsets)
        return AnalyzedTexts(written, passed_through, origins[: out.state[writing.MORPHEMES]])

    def _write(self, found: Array, text: Array, out: writing.Output) -> writing.Output:
        while True:
            written = self._write_pieces(self._tables, self._options, text, found, self._scratch, self._memo, out)
            if written == len(found):
                return out
            found, out = found[written:], out._replace(text=np.resize(out.text, 2 * len(out.text)))
