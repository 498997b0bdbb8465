"""Tell what a file is, from its first bytes and then from its name."""

import re
import sys
from enum import Enum, auto

from ktok.errors import BadFileError

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_DECOMPRESSORS = {
    rb"\x1f\x8b": "gzip",
    rb"\xfd7zXZ\x00": "lzma",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _ZSTD,  # A frame, or one that is to be skipped.
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": "bz2",  # A block, or the end of an empty file.
}
_UNREAD = {b"%PDF": "a PDF. Extract its text first", b"7z\xbc\xaf": "a 7z archive. Unpack it first"}
_START = rb"(?:\xef\xbb\xbf)?\s*"
_JSON_START = re.compile(_START + rb'(?:\[\s*)?\{\s*["}]')
_MARKUP_START = re.compile(_START + rb"<(?:\?xml|DOCUMENT|html|!DOCTYPE|result>|(?:table|meta|head|body)[\s>])", re.I)
_WIKI_START = re.compile(_START + rb'<doc id="')
_OPENDART_REPLY = re.compile(rb'\s*\{\s*"status"\s*:\s*"\d{3}"\s*,\s*"message"\s*:\s*"[^"]*"\s*\}\s*')
_HTML = re.compile(rb"<(?:html|table)[\s>]", re.I)
# A report's XML, an exchange filing, or a page of DART's viewer.
_FILING = re.compile(
    rb"<DOCUMENT[\s>]|\.xforms|report_xml\.css|(?i:<title>[^<>/]+/[^<>]+/\(\d{4}\.)"
    rb"""|(?i:class=["']?xforms|<p class=["']?(?:section-\d|cover-title))"""
)
_SUFFIXES_WITH_MAGIC = (".zip", ".xlsx", ".xlsm", ".parquet", ".arrow", ".feather")


class FileType(Enum):
    COMPRESSED = auto()
    ZIP = auto()  # Or a workbook.
    TAR = auto()
    XLS = auto()
    PARQUET = auto()
    ARROW_STREAM = auto()
    ARROW_FILE = auto()
    FILING = auto()
    HTML = auto()
    WIKI = auto()
    JSON = auto()
    TEXT = auto()  # A table or prose.


_BY_MAGIC = {
    b"PK\x03\x04": FileType.ZIP,
    b"PK\x05\x06": FileType.ZIP,
    b"\xd0\xcf\x11\xe0": FileType.XLS,
    b"PAR1": FileType.PARQUET,
    b"\xff\xff\xff\xff": FileType.ARROW_STREAM,
    b"ARROW1\0\0": FileType.ARROW_FILE,
}


def recognize(head: bytes, suffix: str) -> FileType:
    """Refuses what is known, but not read."""
    for magic, what in _UNREAD.items():
        if head.startswith(magic):
            raise BadFileError(f"this is {what}.")
    if decompressor_for(head):
        return FileType.COMPRESSED
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        return FileType.TAR
    if known := next((kind for magic, kind in _BY_MAGIC.items() if head.startswith(magic)), None):
        return known
    if _WIKI_START.match(head):
        return FileType.WIKI
    if _MARKUP_START.match(head) or suffix in (".xml", ".html", ".htm") or _OPENDART_REPLY.fullmatch(head):
        ascii_only = head.replace(b"\0", b"")  # It may be UTF-16.
        return FileType.HTML if _HTML.search(ascii_only) and not _FILING.search(ascii_only) else FileType.FILING
    if suffix in _SUFFIXES_WITH_MAGIC:
        raise BadFileError(f"this is not a real {suffix} file. Download it again, or name it by its format.")
    if suffix in (".jsonl", ".ndjson", ".json") or _JSON_START.match(head):
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise BadFileError("the file is UTF-16, and JSON is UTF-8 by its standard. Save it as UTF-8.")
        return FileType.JSON
    return FileType.TEXT


def decompressor_for(head: bytes) -> str | None:
    """The name of the library that opens it."""
    return next((library for magic, library in _DECOMPRESSORS.items() if re.match(magic, head)), None)
