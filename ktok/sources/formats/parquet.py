"""Parquet. One row group may be the whole file, so the parent streams it and passes on Arrow batches."""

from collections.abc import Iterator
from typing import IO

from pyarrow import parquet

from ktok.errors import BadFileError
from ktok.sources.chunks import Chunk, Dialect, SplitOptions, too_large
from ktok.sources.formats.arrow import BATCH_ROWS, gather
from ktok.sources.text import BLOCK


def split(stream: IO[bytes], options: SplitOptions) -> Iterator[Chunk]:
    file = parquet.ParquetFile(stream, buffer_size=BLOCK, pre_buffer=False)
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        if group.total_byte_size > max(options.max_record_bytes, BLOCK) * max(group.num_rows, 1):
            raise BadFileError(too_large(options.max_record_bytes))
    return gather(file.iter_batches(BATCH_ROWS, use_threads=False), Dialect("arrow"), options)
