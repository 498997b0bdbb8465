"""Cut the inputs into chunks, have workers encode them, and give back every batch in input order."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

import xxhash
from msgspec.structs import replace

from ktok.analyzers import engine_named
from ktok.batch import Batch
from ktok.builder.settings import Progress, Settings
from ktok.builder.tasks import EncodeChunk, EncodedChunk, FileRange, Surroundings
from ktok.cache import key_of
from ktok.errors import CHANGED, BadFileError, KtokError, UsageError
from ktok.executors import Executor, Pending
from ktok.sources.chunks import REFUSED, Chunk, SplitOptions
from ktok.sources.files import Member, partition_of, split_file
from ktok.sources.fingerprints import Fingerprint, VerifiedFile
from ktok.sources.formats import ROWS_MAY_NEST
from ktok.sources.inputs import InputFile
from ktok.steps.pipeline import Pipeline

CHUNK_BYTES = 4 << 20
# Below this, the libraries are done sooner than kernels are compiled.
COMPILE_FROM_BYTES = 4 << 20
TASKS_AHEAD_PER_WORKER = 2  # A shard waits its turn behind these.

log = logging.getLogger("ktok")

Source = tuple[InputFile, Fingerprint]


class Place(NamedTuple):
    """Where a chunk starts."""

    shown: str  # The input as typed, for messages.
    name: str  # The input as the dataset names it.
    collection: str | None
    line: int

    def at(self, line: int | None) -> str:
        return self.shown if line is None else f"{self.shown}, line {self.line + line}"


class PlacedBatch(NamedTuple):
    place: Place
    key: str  # Of its chunk in the cache.
    batch: Batch


class _Submitted(NamedTuple):
    place: Place  # With line 0 where it follows from the chunk before.
    key: str
    outcome: Pending | BadFileError
    bytes_done: int


class Plan:
    def __init__(
        self,
        sources: list[Source],
        settings: Settings,
        executor: Executor,
        surroundings: Surroundings,
        scratch: Path,
        progress: Progress,
    ) -> None:
        self.chunks_encoded = 0
        self.chunks_reused = 0
        self.ran: dict[str, Counter[str]] = {}  # For each stage, the chunks that took each path.
        self.imports: dict[str, str] = {}
        self.compile_failure: str | None = None
        self.warnings: set[str] = set()  # About how the work ran, and so no part of the dataset.
        self.surroundings = surroundings
        self.amend: Callable[[Batch], Batch] = lambda batch: batch  # With what only the parent knows.
        self._sources = sources
        self._settings = settings
        self._total = sum(known.size for _, known in sources)
        self._executor = executor
        self._chunk_bytes = (engine_named(settings.analyzer).chunk_bytes if settings.analyzer else None) or CHUNK_BYTES
        self._scratch = scratch
        self._formats: set[str] = set()
        self._progress = progress
        self._noted: set[str] = set()
        self._allow_compiling(self._total)

    def batches(self, pipeline: Pipeline) -> Iterator[PlacedBatch]:
        submissions, next_line, total = self._submit_all(pipeline), 1, self._total
        ahead: deque[_Submitted] = deque()
        self._progress(0, total)
        while True:
            while len(ahead) <= TASKS_AHEAD_PER_WORKER * self._executor.workers and (more := next(submissions, None)):
                ahead.append(more)
            if not ahead:
                self._progress(total, total)
                return
            place, key, outcome, bytes_done = ahead.popleft()
            place = place._replace(line=place.line or next_line)
            try:
                if isinstance(outcome, BadFileError):
                    raise outcome
                batch = self._take_in(outcome.result())
            except BadFileError as error:
                raise KtokError(f"{place.at(error.line)}: {error}") from None
            next_line = place.line + batch.report.lines
            yield PlacedBatch(place, key, batch)
            self._progress(min(bytes_done, total - 1), total)

    def check_flags_were_used(self) -> None:
        if self._settings.sheet and "sheets" not in self._formats:
            raise UsageError(f"--sheet {self._settings.sheet}: no input is a workbook with rows on it. Drop the flag.")
        if self._settings.records and self._formats.isdisjoint((*ROWS_MAY_NEST, "nested_json", REFUSED.format)):
            raise UsageError(f"--records {self._settings.records}: no input is JSON, Parquet or Arrow. Drop the flag.")

    def give_up_compiling(self, failure: str | None) -> None:
        if failure:
            self.compile_failure = self.compile_failure or failure
            self.surroundings = self.surroundings._replace(may_compile=False)

    def _allow_compiling(self, known_bytes: int) -> None:
        if known_bytes >= COMPILE_FROM_BYTES and not self.compile_failure:
            self.surroundings = self.surroundings._replace(may_compile=True)

    def _take_in(self, encoded: EncodedChunk) -> Batch:
        if encoded.is_reused:
            self.chunks_reused += 1
        else:
            self.chunks_encoded += 1
        for stage, path in encoded.paths.items():
            self.ran.setdefault(stage, Counter())[path] += 1
        self.give_up_compiling(encoded.compile_failure)
        self.warnings |= encoded.warnings
        for module, digest in encoded.batch.report.imports.items():
            if self.imports.setdefault(module, digest) != digest:
                raise KtokError(f"{module}: {CHANGED}")
        return self.amend(encoded.batch)

    def _submit_all(self, pipeline: Pipeline) -> Iterator[_Submitted]:
        pipeline_key, done, unpacked = key_of([work.key for work in (pipeline.read, *pipeline.steps)]), 0, 0
        for file, known in self._sources:
            path = str(file.path.resolve())
            for place, chunk, position in self._chunks(file, known, pipeline):
                if isinstance(chunk, BadFileError):
                    yield _Submitted(place, "", chunk, done)
                    return
                self._allow_compiling(unpacked := unpacked + len(chunk.data))
                digest = xxhash.xxh3_128_hexdigest(chunk.data)
                data: bytes | FileRange = chunk.data
                if chunk.offset is not None and not file.is_copy:
                    data = FileRange(path, chunk.offset, len(chunk.data), digest)
                dialect = replace(chunk.dialect, partition=partition_of(place.name))
                self._formats.add(dialect.format)
                key = key_of(pipeline_key, dialect, digest, file.collection is None)
                task = EncodeChunk(self.surroundings, pipeline, key, dialect, data, file.collection)
                yield _Submitted(place, key, self._executor.submit(task), done + position)
                if chunk.dialect == REFUSED and not self._settings.max_rejects:
                    return  # The build fails there, and the rest of that record may be endless.
            done += known.size

    def _chunks(
        self, file: InputFile, known: Fingerprint, pipeline: Pipeline
    ) -> Iterator[tuple[Place, Chunk | BadFileError, int]]:
        read, note = pipeline.read, partial(self._note, file)
        options = SplitOptions(
            self._chunk_bytes,
            read.options.max_record_bytes,
            read.fields.text_fields,
            note,
            records=read.options.records,
            sheet=self._settings.sheet,
            has_map=bool(read.maps),
            target_field=self._settings.spans or self._settings.word_labels,
            scratch=self._scratch,
        )
        place = Place(file.shown, file.name, file.collection, 1)
        with VerifiedFile(file.path, known) as stream:
            try:
                for item in split_file(cast(IO[bytes], stream), file.name, options):
                    if isinstance(item, Member):
                        place = Place(file.shown + item.inner_name, file.name + item.inner_name, file.collection, 1)
                        continue
                    sheet = f"/{item.sheet}" if item.sheet else ""
                    here = Place(place.shown + sheet, place.name + sheet, file.collection, item.first_line or 0)
                    yield here, item, stream.tell()
                    place = place._replace(line=0)
            except BadFileError as error:
                yield place, error, 0
        if place.line:
            note("it holds no record")

    def _note(self, file: InputFile, message: str) -> None:
        if (note := f"{file.shown}: {message}") not in self._noted:  # --build-vocab reads everything twice.
            self._noted.add(note)
            log.info("%s", note)
