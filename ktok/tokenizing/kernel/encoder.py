"""Run a kernel over texts, and have the reference fill its holes."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from ktok.format.tensors import offsets_of
from ktok.tokenizing.kernel import layout
from ktok.tokenizing.kernel.native import Kernel
from ktok.tokenizing.kernel.tables import Tables
from ktok.tokenizing.types import Encoded, Encoder


class KernelEncoder:
    def __init__(self, kernel: Kernel, tables: Tables, reference: Callable[[], Encoder]) -> None:
        self._kernel = kernel
        self._tables = tables
        self._reference = reference  # Loaded only if a hole needs it.
        self._scratch = np.zeros((5, layout.SCRATCH), np.int32), np.zeros(layout.SCRATCH, np.float64)

    def encode(self, texts: list[str]) -> Encoded:
        joined = "".join(texts)
        text = np.frombuffer(joined.encode("utf-32-le"), np.int32)
        offsets = offsets_of([len(text) for text in texts])
        # Pages that are never written cost nothing. A text that would overflow them becomes a hole.
        room = 2 * len(text) + 4 * layout.SCRATCH
        ids, unknown = np.empty(room, np.int32), np.empty(room, np.int32)
        counts, totals = np.empty(len(texts), np.int64), np.zeros(4, np.int64)
        holes = np.empty((len(text) + 1, 4), np.int64)
        self._kernel(*self._tables, text, offsets, *self._scratch, ids, counts, holes, unknown, totals)

        words = unknown[: totals[layout.UNKNOWN_SIZE]].tobytes().decode("utf-32-le")
        unknown_words = Counter(words.split(chr(layout.WORD_END))[:-1])
        encoded = Encoded(ids[: totals[layout.WRITTEN]], counts, int(totals[layout.DROPPED]), unknown_words)
        if totals[layout.HOLES]:
            numbers, places, starts, ends = holes[: totals[layout.HOLES]].T
            filling = self._reference().encode([joined[start:end] for start, end in zip(starts, ends)])
            encoded.ids = np.insert(encoded.ids, np.repeat(places, filling.counts), filling.ids)
            np.add.at(encoded.counts, numbers, filling.counts)
            encoded.dropped += filling.dropped
            encoded.unknown_words += filling.unknown_words
        return encoded
