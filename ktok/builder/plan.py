"""Cut the inputs into tasks, run those that the cache lacks, and give back every entry in input order."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import msgspec
import xxhash

from ktok.analyzers import engine_named
from ktok.builder.cache import CHUNKS, key_of
from ktok.builder.entry import Entry
from ktok.builder.executors import Executor, Pending
from ktok.builder.job import Job, Span, Task
from ktok.errors import KtokError
from ktok.sources.chunks import REFUSED, BadFileError, Chunk, Splitting
from ktok.sources.files import Member, split_file
from ktok.sources.inputs import InputFile

CHUNK_BYTES = 2 << 20
# Below this, the reference is done sooner than a kernel is compiled.
COMPILE_FROM_BYTES = 4 << 20
TASKS_AHEAD_PER_WORKER = 4

log = logging.getLogger("ktok")

Progress = Callable[[int, int], None]  # Bytes of input done, and in all.


class Place(NamedTuple):
    """Where a chunk starts."""

    shown: str  # The input as typed, for messages.
    name: str  # The input as the dataset names it.
    collection: str | None
    line: int

    def at(self, line: int | None) -> str:
        return self.shown if line is None else f"{self.shown}, line {self.line + line}"

    def origin(self, line: int) -> str:
        return f"{self.name}:{self.line + line}"


@dataclass
class Step:
    place: Place  # With line 0 where it follows from the step before.
    work: Task | BadFileError
    bytes_done: int
    pending: Pending | None = None


class Plan:
    def __init__(self, files: list[InputFile], executor: Executor, max_rejects: int, progress: Progress) -> None:
        self.chunks_encoded = 0
        self.chunks_reused = 0
        self._files = files
        self._sizes = [file.path.stat().st_size for file in files]
        self._executor = executor
        self._max_rejects = max_rejects
        self._progress = progress
        self._noted: set[str] = set()

    def entries(self, job: Job) -> Iterator[tuple[Place, Entry]]:
        steps, next_line, total = self._steps(job), 1, sum(self._sizes)
        ahead: deque[Step] = deque()
        self._progress(0, total)
        while True:
            while len(ahead) <= TASKS_AHEAD_PER_WORKER * self._executor.workers and (step := next(steps, None)):
                if isinstance(step.work, Task) and not job.cache.claim(CHUNKS, step.work.key):
                    step.pending = self._executor.submit(step.work)
                ahead.append(step)
            if not ahead:
                self._progress(total, total)
                return
            step = ahead.popleft()
            place = step.place._replace(line=step.place.line or next_line)
            try:
                entry = self._finish(step)
            except BadFileError as error:
                raise KtokError(f"{place.at(error.line)}: {error}") from None
            next_line = place.line + entry.lines
            yield place, entry
            self._progress(min(step.bytes_done, total - 1), total)

    def _finish(self, step: Step) -> Entry:
        task = step.work
        if not isinstance(task, Task):
            raise task
        cache = task.job.cache
        if step.pending:
            step.pending.result()
        raw, is_reused = cache.get(CHUNKS, task.key), step.pending is None
        if raw is None:  # Damaged, or removed since.
            self._executor.submit(task).result()
            raw, is_reused = cache.get(CHUNKS, task.key), False
        if raw is None:
            raise KtokError(f"what a worker wrote to the cache at {cache.root} cannot be read back. Check the disk.")
        self.chunks_reused += is_reused
        self.chunks_encoded += not is_reused
        return msgspec.msgpack.decode(raw, type=Entry)

    def _steps(self, job: Job) -> Iterator[Step]:
        job_key, total, done, unpacked = job.key(), sum(self._sizes), 0, 0
        for file, size in zip(self._files, self._sizes):
            for place, chunk, position in self._chunks(file, job):
                if isinstance(chunk, BadFileError):
                    yield Step(place, chunk, done)
                    return
                unpacked += len(chunk.data)
                digest, has_kind = xxhash.xxh3_128_hexdigest(chunk.data), file.collection is not None
                data: bytes | Span = chunk.data
                if chunk.offset is not None and not file.is_copy:
                    data = Span(str(file.path.resolve()), chunk.offset, len(chunk.data), digest)
                key = key_of(job_key, chunk.dialect, digest, has_kind)
                may_compile = max(total, unpacked) >= COMPILE_FROM_BYTES
                yield Step(place, Task(job, key, chunk.dialect, data, has_kind, may_compile), done + position)
                if chunk.dialect == REFUSED and not self._max_rejects:
                    return  # The build fails there, and the rest of that record may be endless.
            done += size

    def _chunks(self, file: InputFile, job: Job) -> Iterator[tuple[Place, Chunk | BadFileError, int]]:
        splitting = Splitting(
            engine_named(job.analyzing.name).chunk_bytes if job.analyzing else CHUNK_BYTES,
            job.reading.max_record_bytes,
            tuple(name for names in job.fields.texts.values() for name in names),
            partial(self._note, file),
        )
        place = Place(file.shown, file.name, file.collection, 1)
        with file.path.open("rb") as stream:
            try:
                for item in split_file(stream, file.name, splitting):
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
            self._note(file, "it holds no record")

    def _note(self, file: InputFile, message: str) -> None:
        if (note := f"{file.shown}: {message}") not in self._noted:  # --build-vocab reads everything twice.
            self._noted.add(note)
            log.info("%s", note)
