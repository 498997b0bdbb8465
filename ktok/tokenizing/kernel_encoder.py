"""Run a tokenizer's kernel over texts, and have the reference encode what it defers."""

from collections.abc import Callable

import numpy as np

from ktok.format.strings import Strings
from ktok.format.tensors import Array
from ktok.native.kernel import MachineCode
from ktok.native.memo import new_memo
from ktok.native.tokenizer.layout import DEFERRED, FROM, FULL, PLACE, TEXT, TO, UNKNOWNS, Output, Tables, new_scratch
from ktok.native.utf8 import SPACE
from ktok.tokenizing.types import Encoder, Encoding, TextTooLongError

BYTES_PER_ID = 2  # A first guess at the room that the output needs. Pages that stay unwritten cost nothing.
IDS_PER_NOTE = 8  # Likewise, for unknown tokens and deferred stretches.


class KernelEncoder:
    def __init__(self, code: MachineCode, tables: Tables, reference: Callable[[], Encoder]) -> None:
        self._code = code
        self._tables = tables
        self._reference = reference  # Loaded only if a text needs it.
        self._scratch = new_scratch()
        self._memo = new_memo()

    def encode(self, texts: Strings, with_spans: bool = False, with_words: bool = False) -> Encoding:
        """`with_words` needs `with_spans`."""
        found, deferred = self._by_kernel(texts, with_spans, with_words)
        if not len(deferred):
            return found
        stretches = Strings.cut_from(texts.data, deferred[:, FROM], deferred[:, TO])
        try:
            rest = self._reference().encode(stretches, with_spans, with_words)
        except TextTooLongError as error:
            raise TextTooLongError(int(deferred[error.number, TEXT]), error.size) from None
        owners, places = deferred[:, TEXT], deferred[:, PLACE].repeat(rest.counts)
        shifts = (deferred[:, FROM] - stretches.offsets[:-1])[:, None]  # From a stretch's spans to its text's.
        np.add.at(found.counts, owners, rest.counts)
        np.add.at(found.dropped, owners, rest.dropped)
        # One column at a time, so that each old one is freed before the next is copied.
        if found.spans is not None:
            others = rest.spans + shifts.repeat(rest.counts, axis=0)
            found = found._replace(spans=_spans_inserted(found.spans, places, others))
        if (steps := found.word_steps) is not None and rest.word_steps is not None:
            found = found._replace(word_steps=np.insert(steps.astype(rest.word_steps.dtype), places, rest.word_steps))
        return found._replace(
            ids=np.insert(found.ids, places, rest.ids),
            unknown_texts=np.append(found.unknown_texts, owners[rest.unknown_texts]),
            unknown_spans=np.vstack([found.unknown_spans, rest.unknown_spans + shifts[rest.unknown_texts]]),
        )

    def _by_kernel(self, texts: Strings, with_spans: bool, with_words: bool) -> tuple[Encoding, Array]:
        """Also gives the stretches that it deferred."""
        room, written = len(texts.data) // BYTES_PER_ID + 1, FULL
        tables = self._tables
        if with_spans and tables.splits_after_break:  # A dropped character moves offsets up to its word's end.
            tables = tables._replace(line_break=SPACE, splits_after_break=0)
        while written == FULL:
            out, room = _new_output(len(texts), room, with_spans, with_words), 2 * room
            written = self._code(tables, texts.data, texts.offsets, self._scratch, self._memo, out)
        unknowns, deferred = out.unknowns[: out.totals[UNKNOWNS]], out.deferred[: out.totals[DEFERRED]]
        spans = out.spans[:written] if with_spans else None
        found = Encoding(out.ids[:written], out.counts, out.dropped, unknowns[:, TEXT], unknowns[:, [FROM, TO]], spans)
        found = found._replace(word_steps=out.words[:written].view(np.int8) if with_words else None)
        return found, deferred


def _spans_inserted(spans: Array, places: Array, others: Array) -> Array:
    """Each goes as one number, since numpy would index every row of a table."""
    numbers = np.insert(spans.view(np.uint64), places, others.astype(np.uint32).view(np.uint64).ravel())
    return numbers.view(np.uint32).reshape(-1, 2)


def _new_output(texts: int, room: int, with_spans: bool, with_words: bool) -> Output:
    return Output(
        ids=np.empty(room, np.int32),
        spans=np.empty((room if with_spans else 0, 2), np.uint32),
        words=np.empty(room if with_words else 0, np.uint8),
        counts=np.empty(texts, np.int64),
        dropped=np.empty(texts, np.int32),
        unknowns=np.empty((room // IDS_PER_NOTE, 4), np.int64),
        deferred=np.empty((room // IDS_PER_NOTE, 4), np.int64),
        totals=np.zeros(2, np.int64),
    )
