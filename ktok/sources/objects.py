"""Records that `ktok.build` is given in memory. They are written to a file, and then read like any other."""

import json
import math
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import UUID

from ktok.errors import KtokError, UsageError
from ktok.format.names import collection_name_fault
from ktok.sources.values import as_text

FRAME_ROWS = 4096  # Of a pandas table, turned into dicts at a time.


@dataclass(frozen=True)
class RecordSource:
    """A table, or an iterable of dicts."""

    records: Any
    name: str  # Stands where a file's name would.
    collection: str | None

    def __str__(self) -> str:
        return self.name

    def write(self, path: Path) -> None:
        if (batches := _arrow_batches(self.records)) is not None:
            _write_arrow(batches, path)
        else:
            self._write_jsonl(_frame_rows(self.records) if _is_a(self.records, "pandas") else self.records, path)

    def _write_jsonl(self, rows: Iterable[Any], path: Path) -> None:
        encode = json.JSONEncoder(ensure_ascii=False, default=_as_json).encode
        # The error handler writes half of a character as JSON's own escape for it.
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            for number, row in enumerate(rows, 1):
                try:
                    if not isinstance(row, Mapping):
                        raise TypeError(f"this is {type(row).__name__}, not a dict. Give it as {{'text': ...}}")
                    file.write(encode(row) + "\n")
                except (TypeError, ValueError, RecursionError) as error:
                    raise KtokError(f"{self.name}, line {number}: {error}.") from None


def sort_inputs(inputs: Any) -> list[str | os.PathLike[str] | RecordSource]:
    """`ktok.build`'s first argument as a list: of paths as the command takes them, and of records in memory."""
    if isinstance(inputs, Mapping):
        return [item for name, value in inputs.items() for item in _named(name, value)]
    sources = _sources(inputs)
    count = sum(not _is_path(source) for source in sources)
    numbers = iter(range(1, count + 1))
    return [
        source
        if _is_path(source)
        else RecordSource(source, f"records-{next(numbers)}" if count > 1 else "records", None)
        for source in sources
    ]


def _named(name: Any, value: Any) -> Iterator[str | RecordSource]:
    if fault := collection_name_fault(str(name)):
        raise UsageError(f"inputs: {fault}")
    for number, source in enumerate(sources := _sources(value) or [[]], 1):
        shown = f"{name}-{number}" if len(sources) > 1 else str(name)
        yield f"{name}={os.fspath(source)}" if _is_path(source) else RecordSource(source, shown, str(name))


def _sources(inputs: Any) -> list[Any]:
    if _is_a(inputs, "pandas"):
        is_series = not hasattr(inputs, "columns")  # It holds paths or dicts.
        return _sources(list(inputs)) if is_series else [inputs]
    if _is_path(inputs) or _is_a(inputs, "datasets") or hasattr(inputs, "__arrow_c_stream__"):
        return [inputs]
    if not isinstance(inputs, Iterable) or isinstance(inputs, bytes | Mapping):
        raise UsageError(f"an input is a path, a table or an iterable of dicts, not {type(inputs).__name__}.")
    items = iter(inputs)
    for first in items:
        if isinstance(first, Mapping):
            return [chain([first], items)]
        return [source for item in chain([first], items) for source in _sources(item)]
    return []


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or type(value) is int


def _is_a(value: Any, library: str) -> bool:
    """Whether it is of one of that library's classes, told without importing it."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(value).__mro__)


def _arrow_batches(records: Any) -> Iterable[Any] | None:
    """None for what must go by way of dicts. A pandas column may mix types, which Arrow refuses."""
    if _is_a(records, "datasets"):
        is_stored = isinstance(records, sys.modules["datasets"].Dataset) and records.format["type"] != "custom"
        tables = records.with_format("arrow").iter(FRAME_ROWS) if is_stored else None
        return None if tables is None else (batch for table in tables for batch in table.to_batches())
    if hasattr(records, "__arrow_c_stream__") and not _is_a(records, "pandas"):
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(records)
    return None


def _write_arrow(batches: Iterable[Any], path: Path) -> None:
    import pyarrow

    with path.open("wb") as file:
        writer = None
        for batch in batches:
            writer = writer or pyarrow.ipc.new_stream(file, batch.schema)
            writer.write_batch(batch)
        if writer:
            writer.close()


def _frame_rows(frame: Any) -> Iterator[dict[Any, Any]]:
    if not frame.columns.is_unique:
        raise UsageError(f"the table has two columns named {frame.columns[frame.columns.duplicated()][0]}. Rename one.")
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    for start in range(0, len(frame), FRAME_ROWS):
        part = frame.iloc[start : start + FRAME_ROWS]
        for row in (part.reset_index(named_levels) if named_levels else part).to_dict("records"):
            yield {key: None if isinstance(v, float) and math.isnan(v) else v for key, v in row.items()}


def _as_json(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time | Decimal | UUID | os.PathLike):
        return as_text(value)
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ == "datetime64":  # Its own `tolist` may give a count of nanoseconds.
        return value.astype("datetime64[us]").tolist()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a field holds {type(value).__name__}, which ktok cannot read. Convert it, or leave it out")
