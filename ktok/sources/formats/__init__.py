"""One file format a module.

Each has `split`, which cuts a file into chunks, and `read`, which turns one chunk into rows. A worker may do both, or
get its chunk from the parent, so the chunk's dialect names the module that reads it.
"""

from importlib import import_module
from typing import Any

from ktok.batch import Report
from ktok.sources.chunks import REFUSED, BadRecordError, Dialect, ReadOptions, Rows
from ktok.sources.fields import MISSING, Row
from ktok.sources.nesting import RecordPath

ROWS_MAY_NEST = ("jsonl", "arrow")  # Here --records is applied to the rows. `nested_json` applies it by itself.


def named(name: str) -> Any:
    """Imported on demand, since some need large libraries."""
    return import_module(f"{__name__}.{name}")


def read_chunk(dialect: Dialect, data: bytes, options: ReadOptions) -> Rows:
    if dialect.format == REFUSED.format:
        return Rows([(0, BadRecordError(data.decode()))], Report(lines=1))
    found: Rows = named(dialect.format).read(dialect, data, options)
    if options.records and dialect.format in ROWS_MAY_NEST:
        path = RecordPath(*options.records)
        found.rows = [
            (line, record)
            for line, row in found.rows
            for record in (path.records_in(row) if isinstance(row, dict) else [row])
        ]
    if dialect.partition:
        for row in (row for _, row in found.rows if isinstance(row, dict)):
            row |= {name: value for name, value in dialect.partition if Row(row).get(name) is MISSING}
    return found
