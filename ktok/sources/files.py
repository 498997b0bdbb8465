"""Unpack a file, recognize its format, and hand it to that format's splitter."""

import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple

from ktok.errors import listing
from ktok.sources.chunks import (
    REFUSED,
    BadFileError,
    BadRecordError,
    Chunk,
    Dialect,
    Reading,
    Rows,
    Splitting,
    too_large,
)
from ktok.sources.inputs import DATA_SUFFIXES, is_litter, suffix_of, unpacked_name
from ktok.sources.text import BLOCK, decode, text_stream

DEEPEST_PACKING = 4
_DECOMPRESSORS = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ\x00": "lzma",
    b"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    b"BZh91AY": "bz2",
}
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old Excel, an encrypted or a Hancom file. Save it as .xlsx, .csv or .txt",
    b"%PDF": "a PDF. Extract its text first",
    b"7z\xbc\xaf": "a 7z archive. Unpack it first",
}
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*["}]')
_MARKUP_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|DOCUMENT|html|!DOCTYPE|result>)", re.IGNORECASE)
# RuntimeError is zipfile's word for an encrypted member, and covers its unknown compression methods.
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, UnicodeError, RuntimeError, OSError)


class Member(NamedTuple):
    """The start of a file, or of one inside an archive. Its chunks follow."""

    inner_name: str  # Empty for the file itself.


def split_file(stream: IO[bytes], name: str, splitting: Splitting) -> Iterator[Member | Chunk]:
    try:
        yield Member("")
        yield from _split(stream, name, "", splitting, depth=0)
    except Exception as error:
        # Libraries that are imported on demand are known by their exceptions' names.
        if not isinstance(error, _DAMAGE) and not re.match("Zstd|Arrow", type(error).__name__):
            raise
        raise BadFileError(f"the file cannot be read to its end ({error}). Copy or download it again.") from None


def read_chunk(dialect: Dialect, data: bytes, reading: Reading) -> Rows:
    if dialect == REFUSED:
        return Rows([(0, BadRecordError(data.decode()))], lines=1)
    return _format(dialect.format).read(dialect, data, reading)


def _format(name: str) -> Any:
    return import_module(f"ktok.sources.formats.{name}")


def _split(stream: IO[bytes], name: str, inner: str, splitting: Splitting, depth: int) -> Iterator[Member | Chunk]:
    if depth > DEEPEST_PACKING:
        raise BadFileError(f"archives are nested more than {DEEPEST_PACKING} deep. Unpack the file first.")
    head, suffix = stream.read(BLOCK), suffix_of(name)
    for magic, what in _UNREAD.items():
        if head.startswith(magic):
            raise BadFileError(f"this is {what}.")
    if head[257:262] == b"ustar":
        raise BadFileError("this is a tar archive. Unpack it, and give ktok the folder.")

    if head.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PAR1", *_DECOMPRESSORS)):
        if depth:  # These need to seek.
            if (whole := _read_whole(head, stream, splitting)) is None:
                raise BadFileError("this packed file inside another is too large. Unpack the outer one.")
            stream = io.BytesIO(whole)
        stream.seek(0)
        if libraries := [library for magic, library in _DECOMPRESSORS.items() if head.startswith(magic)]:
            with import_module(libraries[0]).open(stream) as unpacked:
                yield from _split(unpacked, unpacked_name(name), inner, splitting, depth + 1)
        elif head.startswith(b"PAR1"):
            yield from _format("parquet").split(stream, splitting)
        else:
            yield from _split_zip(stream, inner, splitting, depth)
    elif _MARKUP_START.match(head) or suffix in (".xml", ".html", ".htm") or _is_json_reply(head):
        if (whole := _read_whole(head, stream, splitting)) is None:
            yield Chunk(REFUSED, too_large(splitting.max_record_bytes).encode(), None, 1)
        else:
            dialect = Dialect("filing", file_stem=Path(name).stem)
            yield Chunk(dialect, whole, None if depth else 0, 1)
    elif suffix in (".zip", ".xlsx", ".xlsm", ".parquet"):
        raise BadFileError(f"this is not a real {suffix} file. Download it again, or name it by its format.")
    elif suffix in (".jsonl", ".ndjson", ".json") or _JSON_START.match(head):
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise BadFileError("the file is UTF-16, and JSON is UTF-8 by its standard. Save it as UTF-8.")
        text = text_stream(head, stream, not depth, "utf_8")
        spans_lines = _format("json_values").spans_lines(text.head)
        yield from _format("json_values" if spans_lines else "jsonl").split(text, splitting)
    else:
        text = text_stream(head, stream, not depth, None)
        is_table = suffix in (".csv", ".tsv") or _format("delimited").is_table(text.head, splitting)
        yield from _format("delimited" if is_table else "plain").split(text, splitting)


def _split_zip(stream: IO[bytes], inner: str, splitting: Splitting, depth: int) -> Iterator[Member | Chunk]:
    with zipfile.ZipFile(stream) as archive:
        if "xl/workbook.xml" in archive.namelist():
            yield from _format("workbook").split(stream, splitting)
            return
        members = sorted(((_member_name(i), i) for i in archive.infolist() if not i.is_dir()), key=lambda m: m[0])
        members = [(name, info) for name, info in members if not is_litter(name)]
        wanted = [m for m in members if suffix_of(m[0]) in DATA_SUFFIXES or len(members) == 1]
        if others := [name for name, _ in members if suffix_of(name) not in DATA_SUFFIXES and len(members) > 1]:
            splitting.note(f"passed over members of other kinds: {listing(others, 5)}")
        for name, info in wanted:
            yield Member(f"{inner}/{name}")
            with archive.open(info) as member:
                yield from _split(member, name, f"{inner}/{name}", splitting, depth + 1)


def _member_name(info: zipfile.ZipInfo) -> str:
    is_marked_utf8 = info.flag_bits & 0x800
    return info.filename if is_marked_utf8 or info.filename.isascii() else decode(info.filename.encode("cp437"))


def _read_whole(head: bytes, stream: IO[bytes], splitting: Splitting) -> bytes | None:
    whole = bytearray(head)
    while len(whole) <= splitting.max_record_bytes and (block := stream.read(BLOCK)):
        whole += block
    return bytes(whole) if len(whole) <= splitting.max_record_bytes else None


def _is_json_reply(head: bytes) -> bool:
    return bool(re.fullmatch(rb'\s*\{\s*"status"\s*:\s*"\d{3}"\s*,\s*"message"\s*:\s*"[^"]*"\s*\}\s*', head))
