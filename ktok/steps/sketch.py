"""The step of --near-dedup and --holdout: sum up each record's text, so that the parent can find its near copies."""

import numpy as np
from msgspec.structs import replace

from ktok.batch import Batch
from ktok.executors.heartbeat import heartbeat
from ktok.format.strings import Strings
from ktok.native.kernel import interpreted
from ktok.native.sketches import BANDS, MOST_ROWS, SKETCH_RECORDS, SKETCH_SIZE, SLOTS, Scratch, sketch_records
from ktok.steps.base import KERNEL, LIBRARY, Step, Workspace

RECALL = 0.98  # Of pairs that are just similar enough.


def rows_for(similarity: float) -> int:
    """More rows in a band give fewer pairs to compare, and miss more."""
    return max(rows for rows in range(1, MOST_ROWS + 1) if 1 - (1 - similarity**rows) ** (BANDS - 1) >= RECALL)


class Sketch(Step, frozen=True):
    rows: int

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        content, count = batch.content, len(batch.records)
        firsts = np.searchsorted(batch.texts.record, np.arange(count + 1))
        most_grams = np.diff(content.offsets[firsts] + firsts)
        scratch = Scratch(
            np.empty(most_grams.max(initial=0), np.uint32),
            np.empty(SLOTS + SKETCH_SIZE, np.int64),
            np.empty(self.rows * (BANDS - 1), np.int64),
        )
        sketches = np.empty(most_grams.clip(0, SKETCH_SIZE).sum() + 1, np.uint32)
        bounds, bands = np.zeros(count + 1, np.int64), np.zeros(count * BANDS, np.uint32)
        code = workspace.kernel_store.load(SKETCH_RECORDS, may_compile=True)  # Plain Python is too slow to wait for.
        workspace.paths["sketch"] = KERNEL if code else LIBRARY
        arguments = content.data, content.offsets, firsts, scratch, sketches, bounds[1:], bands
        with heartbeat.watched(bool(code)):
            total = code[0](*arguments) if code else interpreted(sketch_records, *arguments)
        sketch = Strings(sketches[:total].view(np.uint8), bounds * sketches.itemsize)
        return replace(batch, records=replace(batch.records, sketch=sketch, bands=bands.view(f"V{4 * BANDS}")))
