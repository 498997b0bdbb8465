"""Parquet. One row group may be the whole file, so the parent streams it and passes on Arrow batches."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from ktok.sources.chunks import BadFileError, BadRecordError, Chunk, Dialect, Reading, Rows, Splitting, too_large
from ktok.sources.text import BLOCK

BATCH_ROWS = 128


def split(stream: IO[bytes], splitting: Splitting) -> Iterator[Chunk]:
    from pyarrow import parquet

    file = parquet.ParquetFile(stream, buffer_size=BLOCK, pre_buffer=False)
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        if group.total_byte_size > max(splitting.max_record_bytes, BLOCK) * max(group.num_rows, 1):
            raise BadFileError(too_large(splitting.max_record_bytes))
    batches, size, line = [], 0, 1
    for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
        batches.append(batch)
        size += batch.nbytes
        if size >= splitting.chunk_bytes:
            yield _chunk(batches, line)
            batches, size, line = [], 0, line + sum(map(len, batches))
    if batches:
        yield _chunk(batches, line)


def read(dialect: Dialect, data: bytes, reading: Reading) -> Rows:
    table, limit = pa.ipc.open_stream(data).read_all(), reading.max_record_bytes
    found = Rows(lines=len(table))
    try:
        rows = table.to_pylist()
    except (UnicodeDecodeError, ValueError) as error:
        raise BadFileError(f"rows from here on cannot be read ({error}). Write the file again.", 0) from None
    for number, row in enumerate(rows):
        if len(data) > limit and table.slice(number, 1).nbytes > limit:
            found.rows.append((number, BadRecordError(too_large(limit))))
        elif any(value not in (None, "") for value in row.values()):
            found.rows.append((number, row))
    return found


def _chunk(batches: list[pa.RecordBatch], line: int) -> Chunk:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batches[0].schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return Chunk(Dialect("parquet"), sink.getvalue().to_pybytes(), None, line)
