"""Plain text: a line is a record."""

from collections.abc import Iterator

from ktok.sources.chunks import BadRecordError, Chunk, Dialect, Reading, Rows, Splitting, cut, utf8
from ktok.sources.text import TextStream


def split(text: TextStream, splitting: Splitting) -> Iterator[Chunk]:
    return cut(text.blocks(), Dialect("plain"), splitting, text.offset)


def read(dialect: Dialect, data: bytes, reading: Reading) -> Rows:
    found = Rows(lines=data.count(b"\n"))
    for number, raw in enumerate(data.split(b"\n")):
        try:
            if (text := utf8(raw.rstrip(b"\r"), reading.max_record_bytes)).strip():
                found.rows.append((number, {"text": text}))
        except BadRecordError as error:
            found.rows.append((number, error))
    return found
