"""One file format a module.

Each has `split`, which runs in the parent and cuts a file into chunks, and `read`, which runs in a worker
and turns one chunk into rows. A chunk's dialect names the module that reads it.
"""

from importlib import import_module
from typing import Any

from ktok.batch import Report
from ktok.sources.chunks import REFUSED, BadRecordError, Dialect, ReadOptions, Rows


def named(name: str) -> Any:
    """Imported on demand, since some need large libraries."""
    return import_module(f"{__name__}.{name}")


def read_chunk(dialect: Dialect, data: bytes, options: ReadOptions) -> Rows:
    if dialect == REFUSED:
        return Rows([(0, BadRecordError(data.decode()))], Report(lines=1))
    return named(dialect.format).read(dialect, data, options)
