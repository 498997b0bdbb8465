"""Arrow streams, in which tables from Python and Parquet's rows travel to the workers."""

from collections.abc import Iterable, Iterator
from typing import IO

import pyarrow as pa

from ktok.batch import Report
from ktok.errors import BadFileError
from ktok.sources.chunks import MOST_RECORDS, BadRecordError, Chunk, Dialect, ReadOptions, Rows, SplitOptions, too_large

BATCH_ROWS = 128


def split(stream: IO[bytes], options: SplitOptions) -> Iterator[Chunk]:
    return gather(pa.ipc.open_stream(stream), Dialect("arrow", keeps_empty_rows=True), options)


def gather(batches: Iterable[pa.RecordBatch], dialect: Dialect, options: SplitOptions) -> Iterator[Chunk]:
    """Small batches of rows, put together into chunks."""
    waiting, size, rows, line = [], 0, 0, 1
    for batch in batches:
        waiting.append(batch)
        size, rows = size + batch.nbytes, rows + len(batch)
        if size >= options.chunk_bytes or rows >= MOST_RECORDS:
            yield Chunk(dialect, _as_stream(waiting), None, line)
            waiting, size, rows, line = [], 0, 0, line + rows
    if waiting:
        yield Chunk(dialect, _as_stream(waiting), None, line)


def read(dialect: Dialect, data: bytes, options: ReadOptions) -> Rows:
    table, limit = pa.ipc.open_stream(data).read_all(), options.max_record_bytes
    found = Rows(report=Report(lines=len(table)))
    try:
        rows = table.to_pylist()
    except (UnicodeDecodeError, ValueError) as error:
        raise BadFileError(f"rows from here on cannot be read ({error}). Write the file again.", 0) from None
    for number, row in enumerate(rows):
        if len(data) > limit and table.slice(number, 1).nbytes > limit:
            found.rows.append((number, BadRecordError(too_large(limit))))
        elif dialect.keeps_empty_rows or any(value not in (None, "") for value in row.values()):
            found.rows.append((number, row))
    return found


def _as_stream(batches: list[pa.RecordBatch]) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batches[0].schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return sink.getvalue().to_pybytes()
