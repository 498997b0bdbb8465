"""Excel workbooks. The parent streams the rows, and a chunk holds them as text."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import msgspec

from ktok.batch import Report
from ktok.errors import BadFileError, KtokError
from ktok.sources.chunks import MOST_RECORDS, BadRecordError, Chunk, Dialect, ReadOptions, Rows, SplitOptions, too_large
from ktok.sources.tables import SAMPLE_ROWS, accept_header, find_header, is_empty, name_cells
from ktok.sources.text import BLOCK
from ktok.sources.values import as_text


def split(stream: IO[bytes], options: SplitOptions) -> Iterator[Chunk]:
    import openpyxl

    _refuse_huge_rows(stream, options.max_record_bytes)
    warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and the like, which are not read.
    try:
        yield from _split_sheets(openpyxl.load_workbook(stream, read_only=True, data_only=True), options)
    except KtokError:
        raise
    except (SyntaxError, ValueError, LookupError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise BadFileError(f"the workbook cannot be read ({cause}). Save it again, or as CSV.") from None


def read(dialect: Dialect, data: bytes, options: ReadOptions) -> Rows:
    rows = msgspec.msgpack.decode(data, type=list[list[str]])
    found, limit = Rows(report=Report(lines=len(rows))), options.max_record_bytes
    for number, cells in enumerate(rows):
        if len(data) > limit and len("".join(cells).encode()) > limit:
            found.rows.append((number, BadRecordError(too_large(limit))))
        # A workbook leaves out empty cells at a row's end, and no separator can have shifted the others.
        elif row := name_cells(dialect.header, (cells + [""] * len(dialect.header))[: len(dialect.header)]):
            found.rows.append((number, row))
    return found


def _split_sheets(workbook: Any, options: SplitOptions) -> Iterator[Chunk]:
    sheets = []
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # BigKinds claims a single cell.
        rows = ([_cell_text(cell) for cell in row] for row in sheet.iter_rows())
        sample = list(islice(rows, SAMPLE_ROWS))
        if not all(map(is_empty, sample)):
            header = find_header(sample, options.text_fields) if sheet.sheet_state == "visible" else None
            sheets.append((sheet.title, header, sample, rows))
    usable = sum(header is not None for _, header, _, _ in sheets)
    for title, found, sample, rows in sheets:
        if found is None and usable:
            options.note(f"passed over the sheet {title}, which is hidden or has no text column")
            continue
        header = accept_header(found, sample, options)
        dialect, line = Dialect("workbook", header.names), header.first_record + 1
        for batch in _batches(chain(sample[header.first_record :], rows), options.chunk_bytes):
            yield Chunk(dialect, msgspec.msgpack.encode(batch), None, line, title if usable > 1 else "")
            line += len(batch)


def _batches(rows: Iterator[list[str]], chunk_bytes: int) -> Iterator[list[list[str]]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += 3 * sum(map(len, row)) + 1
        if size >= chunk_bytes or len(batch) == MOST_RECORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _cell_text(cell: Any) -> str:
    if isinstance(cell.value, str):
        # Excel writes a carriage return as this escape.
        return cell.value.replace("_x000D_", "\r").replace("\r\n", "\n")
    text = as_text(cell.value)
    shows_zeros = text.isdecimal() and re.fullmatch("0+", cell.number_format or "")
    return text.zfill(len(cell.number_format)) if shows_zeros else text


def _refuse_huge_rows(stream: IO[bytes], limit: int) -> None:
    """Count unpacked bytes before the library holds them. It loads all but the sheets whole."""
    limit = max(limit, 16 * BLOCK)  # Markup and styles are not the record's own bytes.
    with zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            if info.file_size <= limit or "/media/" in info.filename:
                continue
            with archive.open(info) as part:
                since_boundary = 0
                while block := part.read(BLOCK):
                    since_boundary = 0 if b"row>" in block or b"si>" in block else since_boundary + len(block)
                    if since_boundary > limit:
                        raise BadFileError(f"in {info.filename}, {too_large(limit)}")
