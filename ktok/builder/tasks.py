"""What workers do for a build: encode a chunk, and write a shard. Tokens go from one to the other through the cache."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash
from msgspec.structs import replace

from ktok import serializing
from ktok.batch import Batch, Passages
from ktok.builder.placing import place_in_rows
from ktok.cache import CHUNKS, TOKENS, Cache
from ktok.errors import CHANGED, BadFileError
from ktok.executors.heartbeat import heartbeat
from ktok.format.manifest import FileInfo
from ktok.format.publishing import write_file
from ktok.format.shared_disks import look_again
from ktok.format.tensors import Array, Tensor, serialize
from ktok.native.ranges import COPY_RANGES
from ktok.sources.chunks import Dialect
from ktok.sources.mapping import changed_modules
from ktok.steps.base import Workspace
from ktok.steps.cut import Cut, Shape
from ktok.steps.pipeline import Pipeline
from ktok.steps.rows import PassageWriter
from ktok.steps.tokenize import load_tokens

SHARED_DISK = "The inputs and $KTOK_CACHE must be on a file system that every worker has at the same path."
BLOCK_BYTES = 1 << 20  # Of rows, filled and written at a time.


class Surroundings(NamedTuple):
    """All that a worker needs besides the steps. None of it changes a result."""

    build: str  # Tells one build from another.
    cache: Cache
    jvm_heap: int
    longest_text: int  # For a tokenizer's library, in bytes.
    may_compile: bool = False


class FileRange(NamedTuple):
    """Bytes that the worker reads for itself."""

    path: str
    offset: int
    size: int
    digest: str

    def read(self) -> bytes:
        look_again(Path(self.path))
        if not os.path.exists(self.path):
            raise BadFileError(f"the worker on {os.uname().nodename} cannot see the input {self.path}. {SHARED_DISK}")
        with open(self.path, "rb") as file:
            file.seek(self.offset)
            data = file.read(self.size)
        if xxhash.xxh3_128_hexdigest(data) != self.digest:
            raise BadFileError(CHANGED)
        return data


class EncodedChunk(NamedTuple):
    batch: Batch  # With passages, and with neither text nor tokens.
    is_reused: bool
    paths: dict[str, str]  # KERNEL or LIBRARY, for each stage that ran.
    compile_failure: str | None
    warnings: set[str]


@dataclass(frozen=True)
class EncodeChunk:
    surroundings: Surroundings
    pipeline: Pipeline
    key: str  # Of the pipeline and the chunk.
    dialect: Dialect
    data: bytes | FileRange
    collection: str | None  # If the input was given as NAME=PATH.

    def __call__(self) -> EncodedChunk:
        workspace = workspace_for(self.surroundings)
        workspace.paths = {}
        cached = self._cached(workspace.cache)
        batch = (self._encode(workspace) if cached is None else cached).in_collection(self.collection)
        if self.pipeline.cut:
            batch = self.pipeline.cut.apply(batch, workspace)
        failure = workspace.kernel_store.failure
        return EncodedChunk(batch.without_content(), cached is not None, workspace.paths, failure, workspace.warnings)

    def _cached(self, cache: Cache) -> Batch | None:
        if (raw := cache.get(CHUNKS, self.key)) is None:
            return None
        batch = serializing.load(raw, Batch)
        if changed_modules(batch.report.imports) or (tokens := cache.get(TOKENS, batch.tokens_key)) is None:
            return None
        return replace(batch, tokens=load_tokens(tokens))

    def _encode(self, workspace: Workspace) -> Batch:
        data = self.data.read() if isinstance(self.data, FileRange) else self.data
        with heartbeat.watched():
            batch = self.pipeline.read.apply(self.dialect, data, self.collection is None, workspace)
            del data  # It may be as large as a record can be.
            for step in self.pipeline.steps:
                heartbeat.beat(None)
                batch = step.apply(batch, workspace)
        workspace.cache.put(CHUNKS, self.key, serializing.dump(replace(batch, tokens=None)))
        return batch


class ChunkPart(NamedTuple):
    """One collection's passages in an encoded chunk."""

    key: str
    input_collection: str | None
    collection: int  # A number in `Batch.collections`.
    kept_records: Array | None  # A mask as bits, or None for all.

    def load(self, surroundings: Surroundings, cut: Cut) -> "LoadedPart":
        state = _state_for(surroundings)
        workspace = state.workspace
        if state.last_batch is None or state.last_chunk != (self.key, self.input_collection):
            batch = serializing.load(workspace.cache.require(CHUNKS, self.key), Batch)
            batch = replace(batch, tokens=load_tokens(workspace.cache.require(TOKENS, batch.tokens_key)))
            state.last_batch = cut.apply(batch.in_collection(self.input_collection), workspace)
            state.last_chunk = self.key, self.input_collection
        batch, kept = state.last_batch, self.kept_records
        kept = None if kept is None else np.unpackbits(kept).astype(bool)
        return LoadedPart(batch, batch.texts_of(self.collection, kept), batch.passages_of(self.collection, kept))


class LoadedPart(NamedTuple):
    batch: Batch  # The whole chunk.
    texts: Array  # A mask.
    passages: Passages


class ShardPiece(NamedTuple):
    part: ChunkPart
    passages: range  # Among the part's.
    offset: int  # Of the first, in the shard.


@dataclass(frozen=True)
class WriteShard:
    surroundings: Surroundings
    path: Path
    cut: Cut
    shape: Shape
    is_packed: bool
    pad: Array  # The pad id, as an array of the ids' type.
    row_lengths: Array
    pieces: list[ShardPiece]

    def __call__(self) -> FileInfo:
        ids = Tensor(self.pad.dtype.name, (len(self.row_lengths), self.shape.max_length), self._blocks())
        return write_file(self.path, serialize({"input_ids": ids, "lengths": Tensor.of(self.row_lengths)}))

    def _blocks(self) -> Iterator[memoryview]:
        """Each passage follows the padding that leads up to it."""
        copy_ranges, written = workspace_for(self.surroundings).kernel(COPY_RANGES), 0
        for part, numbers, offset in self.pieces:
            batch, _, passages = part.load(self.surroundings, self.cut)
            passages = passages.rows(numbers.start, numbers.stop)
            places = place_in_rows(passages.length, offset, self.shape.max_length, self.is_packed)
            writer = PassageWriter(batch, self.shape.template, copy_ranges)
            block_starts = np.flatnonzero(np.diff(places // (BLOCK_BYTES // self.pad.itemsize))) + 1
            for first, last in pairwise([0, *block_starts.tolist(), len(places)]):
                block = np.full(places[last - 1] + passages.length[last - 1] - written, self.pad)
                writer.write(passages.rows(first, last), block, places[first:last] - written)
                written += len(block)
                yield block.data
        yield np.full(len(self.row_lengths) * self.shape.max_length - written, self.pad).data


@dataclass
class _WorkerState:
    """What a process keeps from one task of a build to the next."""

    workspace: Workspace
    # A chunk may fill many small shards.
    last_chunk: tuple[str, str | None] | None = None
    last_batch: Batch | None = None


@lru_cache(1)
def _state_of(surroundings: Surroundings) -> _WorkerState:
    return _WorkerState(Workspace(surroundings.cache, surroundings.jvm_heap, surroundings.longest_text))


def workspace_for(surroundings: Surroundings) -> Workspace:
    return _state_for(surroundings).workspace


def _state_for(surroundings: Surroundings) -> _WorkerState:
    state = _state_of(surroundings._replace(may_compile=False))
    state.workspace.may_compile = surroundings.may_compile
    return state
