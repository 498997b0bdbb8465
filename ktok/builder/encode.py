"""One chunk, in a worker: read, analyze, tokenize, and leave the entry in the cache."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import msgspec
import xxhash

from ktok.analyzers import engine_named
from ktok.analyzers.analysis import Analysis, Tagged
from ktok.analyzers.memo import Memo
from ktok.builder.cache import CHUNKS, MEMOS, MORPHEMES, key_of
from ktok.builder.entry import Entry, Part
from ktok.builder.executors.process import pulse
from ktok.builder.job import Job, Span, Task
from ktok.builder.texts import TextEncoder
from ktok.builder.tokenizer import Encoders
from ktok.errors import KtokError
from ktok.sources.chunks import BadFileError, BadRecordError
from ktok.sources.cleaning import load_function
from ktok.sources.files import read_chunk
from ktok.sources.records import Record, RecordReader
from ktok.tokenizing.vocabulary import WordNumbering

CHANGED = "the file changed during the build. Run the build again once it is complete."

Numbered = list[tuple[int, Record]]  # With their lines.

_current: list["ChunkEncoder"] = []


def encode_chunk(task: Task) -> None:
    """The task of every executor."""
    if not _current or _current[0].job != task.job:
        _current[:] = [ChunkEncoder(task.job)]
    task.job.cache.put(CHUNKS, task.key, msgspec.msgpack.encode(_current[0].encode(task)))


class ChunkEncoder:
    """What a worker keeps from chunk to chunk: its analyzer, its tokenizer and the user's function."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._map = load_function(*job.mapping) if job.mapping else None
        self._encoders = Encoders(job.cache, job.tokenizer, job.versions) if job.tokenizer else None

    def encode(self, task: Task) -> Entry:
        job, encoders = self.job, self._encoders
        entry = Entry(lines=0, parts=[], rejects=[], tally={}, words=[])
        records = self._read(task, entry)
        if job.analyzing:
            records = self._analyze(records, entry)
        numbering = WordNumbering(of_morphemes=bool(job.analyzing))
        encoder = TextEncoder(
            encoders.fastest(task.may_compile and not job.finds_sentences) if encoders else numbering,
            job.tokenizer,
            job.analyzing,
            (lambda: encoders.reference) if encoders and job.finds_sentences else None,
        )
        by_kind: dict[str | None, Numbered] = {}
        for line, record in records:
            by_kind.setdefault(record.kind, []).append((line, record))
        entry.parts = [self._part(kind, numbered, encoder) for kind, numbered in by_kind.items()]
        entry.rejects.sort()
        entry.words = numbering.words
        return entry

    def _read(self, task: Task, entry: Entry) -> Numbered:
        found = read_chunk(task.dialect, _data_of(task), self.job.reading)
        reader = RecordReader(self.job.fields, task.has_kind, task.dialect.format == "filing")
        records = []
        with _at_pulse():
            for line, row in found.rows:
                try:
                    if isinstance(row, BadRecordError):
                        raise row
                    if self._map:
                        pulse.beat(line)
                    if (mapped := self._map(row) if self._map else row) is None:
                        reader.tally["filtered"] += 1
                        continue
                    record = reader.read(mapped)
                    records.append((line, _with_fingerprint(record) if self.job.dedup else record))
                except BadRecordError as error:
                    entry.rejects.append((line, str(error)))
        entry.lines, entry.tally = found.lines, reader.tally + Counter(found.tally)
        return records

    def _analyze(self, records: Numbered, entry: Entry) -> Numbered:
        """The same records, with tagged morphemes for their texts."""
        owners = [number for number, (_, record) in enumerate(records) for _ in record.strings()]
        texts = [text for _, record in records for text in record.strings()]
        key = key_of(self._analysis_key, texts)
        if raw := self.job.cache.get(MORPHEMES, key):
            tagged = msgspec.msgpack.decode(raw, type=Tagged)
        else:
            with _at_pulse():
                tagged = self._analysis.tag(texts, lambda number: pulse.beat(records[owners[number]][0]))
            self.job.cache.put(MORPHEMES, key, msgspec.msgpack.encode(tagged))
        failures = {owners[number]: cause for number, cause in tagged.failures.items()}
        entry.rejects += [(records[n][0], f"{cause}. Try another analyzer.") for n, cause in failures.items()]
        strings = iter(tagged.texts)
        analyzed = [(line, record.with_strings(strings)) for line, record in records]
        return [numbered for number, numbered in enumerate(analyzed) if number not in failures]

    @cached_property
    def _analysis_key(self) -> str:
        assert self.job.analyzing
        return self.job.analyzing.key(self.job.versions)

    @cached_property
    def _analysis(self) -> Analysis:
        assert self.job.analyzing
        memo = Memo(self.job.cache.path(MEMOS, self._analysis_key))
        return Analysis(engine_named(self.job.analyzing.name), self.job.analyzing.options, memo)

    def _part(self, kind: str | None, numbered: Numbered, encoder: TextEncoder) -> Part:
        records = [record for _, record in numbered]
        first = records[0]  # A chunk's records are all filings, or none is.
        names = dict.fromkeys(name for record in records for name in record.columns)
        return Part(
            kind=kind,
            lines=[line for line, _ in numbered],
            ids=[record.id for record in records],
            groups=[record.groups for record in records],
            labels=None if first.label is None else [record.label or "" for record in records],
            columns={name: [record.columns.get(name) for record in records] for name in names},
            fingerprints=[record.fingerprint for record in records] if self.job.dedup else None,
            texts={name: encoder.encode([record.texts[name] for record in records]) for name in first.texts},
            first_segments=(
                None
                if first.first_segment is None
                else encoder.encode([[record.first_segment or ""] for record in records])
            ),
            sections=None if first.sections is None else [title for r in records for title in r.sections or ()],
        )


def _data_of(task: Task) -> bytes:
    if not isinstance(task.data, Span):
        return task.data
    with open(task.data.path, "rb") as file:
        file.seek(task.data.offset)
        data = file.read(task.data.size)
    if xxhash.xxh3_128_hexdigest(data) != task.data.digest:
        raise BadFileError(CHANGED)
    return data


def _with_fingerprint(record: Record) -> Record:
    sides = [*record.texts.values(), [record.first_segment or ""]]
    folded = [" ".join(" ".join(texts).split()) for texts in sides]
    return record._replace(fingerprint=xxhash.xxh3_128_digest("\n".join(folded).encode())) if any(folded) else record


@contextmanager
def _at_pulse() -> Iterator[None]:
    """Give a failure the line of the record that was being worked on."""
    try:
        yield
    except KtokError as error:
        raise (error if pulse.line is None else BadFileError(str(error), pulse.line)) from None
    finally:
        pulse.beat(None)
