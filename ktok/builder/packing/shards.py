"""Lay passages into rows, and rows into shards.

A shard depends on nothing but its own passages and their offsets, so `Output.write` is the one place to
change to have other machines write them.
"""

import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np

from ktok.builder.packing.spill import Spill
from ktok.builder.packing.windows import Passages
from ktok.errors import KtokError
from ktok.format.publishing import Staging
from ktok.format.tensors import Array, Tensor, serialize

SHARD_BYTES = 64 << 20
BLOCK_BYTES = 4 << 20
SPARE_BYTES = 1 << 20


class Output:
    """Writes, checksums and syncs one file in the background while packing goes on."""

    def __init__(self, staging: Staging) -> None:
        self.scratch = staging.scratch
        self._staging = staging
        self._thread = ThreadPoolExecutor(1)
        self._last: Future[None] | None = None

    def write(self, name: str, blocks: Iterable[bytes], then: Callable[[], None] = lambda: None) -> None:
        def run() -> None:
            self._staging.write(name, blocks)
            then()

        self.wait()
        self._last = self._thread.submit(run)

    def wait(self) -> None:
        if self._last:
            self._last.result()

    def close(self) -> None:
        self._thread.shutdown()

    def require_space(self, size: int) -> None:
        free = shutil.disk_usage(self.scratch).free
        if free < size + SPARE_BYTES:
            raise KtokError(
                f"not enough free space for {self._staging.output}: the next rows need "
                f"{(size + SPARE_BYTES) / 1e6:,.1f} MB, and {free / 1e6:,.1f} MB is free. Free some space, "
                "choose another -o, or use --layout packed, which writes less padding."
            )


class ShardWriter:
    def __init__(self, output: Output, name: str, width: int, rows: int | None, is_packed: bool, pad: Array) -> None:
        """`pad` is the pad id, as an array of the ids' type."""
        self.shards: list[dict[str, Any]] = []
        self._output = output
        self._name = name
        self._width = width
        self._is_packed = is_packed
        self._pad = pad
        self._capacity = width * (rows or max(1, SHARD_BYTES // (width * pad.itemsize)))
        self._end = 0  # Of the last passage, counted through all shards.
        self._start_shard()

    def add(self, passages: Passages) -> Array:
        """Returns each passage's offset."""
        lengths = passages.lengths
        if not len(lengths):
            return lengths
        offsets = self._place(lengths)
        self._output.require_space(self._ids.size + 2 * int(offsets[-1] + lengths[-1] - self._end) * self._pad.itemsize)
        pool = np.concatenate([passages.pool, self._pad.repeat(self._width)]).data
        shards, blocks = offsets // self._capacity, offsets // (BLOCK_BYTES // self._pad.itemsize)
        changes = np.flatnonzero(np.diff(shards) | np.diff(blocks)) + 1
        for first, last in pairwise([0, *changes.tolist(), len(offsets)]):
            if shards[first] > len(self.shards):
                self.finish()
            # Each passage is laid down after the padding that leads up to its offset.
            ends = offsets[first:last] + lengths[first:last]
            gaps = offsets[first:last] - np.append(self._end, ends[:-1])
            starts = np.column_stack([np.full_like(gaps, len(passages.pool)), passages.piece_starts[first:last]])
            sizes = np.column_stack([gaps, passages.piece_sizes[first:last]])
            pieces = zip(starts[sizes > 0].tolist(), (starts + sizes)[sizes > 0].tolist())
            self._ids.append(b"".join([pool[start:end] for start, end in pieces]))
            self._count_rows(offsets[first:last], lengths[first:last])
            self._end = int(ends[-1])
        return offsets

    def finish(self) -> None:
        """Write the shard in hand."""
        if not self._ids.size:
            return
        gap = -self._end % self._width
        self._ids.append(self._pad.repeat(gap).tobytes())
        self._end += gap
        lengths, file = (np.concatenate(self._row_lengths), f"{self._name}/shard-{len(self.shards):05d}.safetensors")
        ids = Tensor(self._pad.dtype.name, (len(lengths), self._width), self._ids.blocks())
        self._output.write(file, serialize({"input_ids": ids, "lengths": Tensor.of(lengths)}), self._ids.discard)
        self.shards.append({"file": file, "rows": len(lengths)})
        self._start_shard()

    def _start_shard(self) -> None:
        self._ids = Spill(self._output.scratch, BLOCK_BYTES)
        self._row_lengths: list[Array] = []

    def _place(self, lengths: Array) -> Array:
        width, end = self._width, self._end
        if not self._is_packed:
            return end + -end % width + np.arange(len(lengths)) * width
        offsets = []
        for length in lengths.tolist():
            if end % width + length > width:
                end += -end % width
            offsets.append(end)
            end += length
        return np.array(offsets, np.int64)

    def _count_rows(self, offsets: Array, lengths: Array) -> None:
        rows = offsets // self._width
        used = np.bincount(rows - rows[0], lengths).astype(np.int32)
        if offsets[0] % self._width:  # The first row was begun earlier.
            used[0] += self._row_lengths[-1][-1]
            self._row_lengths[-1] = self._row_lengths[-1][:-1]
        self._row_lengths.append(used)
