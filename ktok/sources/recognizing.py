"""Tell what a file is, from its first bytes and then from its name."""

import re
import sys
from enum import Enum, auto

from ktok.errors import BadFileError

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
_OPENDART_REPLY = re.compile(rb'\s*\{\s*"status"\s*:\s*"\d{3}"\s*,\s*"message"\s*:\s*"[^"]*"\s*\}\s*')


class FileType(Enum):
    COMPRESSED = auto()
    ZIP = auto()  # Or a workbook.
    PARQUET = auto()
    ARROW = auto()
    FILING = auto()
    JSON = auto()
    TEXT = auto()  # A table or prose.


def recognize(head: bytes, suffix: str) -> FileType:
    """Refuses what is known, but not read."""
    for magic, what in _UNREAD.items():
        if head.startswith(magic):
            raise BadFileError(f"this is {what}.")
    if head[257:262] == b"ustar":
        raise BadFileError("this is a tar archive. Unpack it, and give ktok the folder.")
    if decompressor_for(head):
        return FileType.COMPRESSED
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return FileType.ZIP
    if head.startswith(b"PAR1"):
        return FileType.PARQUET
    if head.startswith(b"\xff\xff\xff\xff"):
        return FileType.ARROW
    if _MARKUP_START.match(head) or suffix in (".xml", ".html", ".htm") or _OPENDART_REPLY.fullmatch(head):
        return FileType.FILING
    if suffix in (".zip", ".xlsx", ".xlsm", ".parquet"):
        raise BadFileError(f"this is not a real {suffix} file. Download it again, or name it by its format.")
    if suffix in (".jsonl", ".ndjson", ".json") or _JSON_START.match(head):
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise BadFileError("the file is UTF-16, and JSON is UTF-8 by its standard. Save it as UTF-8.")
        return FileType.JSON
    return FileType.TEXT


def decompressor_for(head: bytes) -> str | None:
    """The name of the library that opens it."""
    return next((library for magic, library in _DECOMPRESSORS.items() if head.startswith(magic)), None)
