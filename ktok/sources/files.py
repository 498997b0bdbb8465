"""Unpack a file, and hand what is inside to its format's splitter."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, NamedTuple

from ktok.errors import BadFileError, listing
from ktok.sources import formats
from ktok.sources.chunks import REFUSED, Chunk, Dialect, SplitOptions, too_large
from ktok.sources.inputs import DATA_SUFFIXES, is_litter, suffix_of, unpacked_name
from ktok.sources.recognizing import FileType, decompressor_for, recognize
from ktok.sources.text import BLOCK, decode, text_stream

DEEPEST_PACKING = 4
# RuntimeError is zipfile's word for an encrypted member, and covers its unknown compression methods.
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, UnicodeError, RuntimeError, OSError)


class Member(NamedTuple):
    """The start of a file, or of one inside an archive. Its chunks follow."""

    inner_name: str  # Empty for the file itself.


@dataclass
class _OpenFile:
    """A file on disk, or one that is being unpacked from another."""

    stream: IO[bytes]
    name: str
    inner_name: str
    depth: int  # How many layers of packing lie around it.
    options: SplitOptions

    def __post_init__(self) -> None:
        if self.depth > DEEPEST_PACKING:
            raise BadFileError(f"archives are nested more than {DEEPEST_PACKING} deep. Unpack the file first.")
        self.head = self.stream.read(BLOCK)

    def whole(self) -> bytes | None:
        """None if it is larger than a record may be."""
        whole, limit = bytearray(self.head), self.options.max_record_bytes
        while len(whole) <= limit and (block := self.stream.read(BLOCK)):
            whole += block
        return bytes(whole) if len(whole) <= limit else None

    def rewound(self) -> IO[bytes]:
        """For libraries that seek, which a stream from inside an archive cannot."""
        if not self.depth:
            self.stream.seek(0)
            return self.stream
        if (whole := self.whole()) is None:
            raise BadFileError("this packed file inside another is too large. Unpack the outer one.")
        return io.BytesIO(whole)


def split_file(stream: IO[bytes], name: str, options: SplitOptions) -> Iterator[Member | Chunk]:
    try:
        yield Member("")
        yield from _split(_OpenFile(stream, name, "", 0, options))
    except Exception as error:
        # Libraries that are imported on demand are known by their exceptions' names.
        if not isinstance(error, _DAMAGE) and not re.match("Zstd|Arrow", type(error).__name__):
            raise
        raise BadFileError(f"the file cannot be read to its end ({error}). Copy or download it again.") from None


def _split(file: _OpenFile) -> Iterator[Member | Chunk]:
    match recognize(file.head, suffix_of(file.name)):
        case FileType.COMPRESSED:
            return _split_compressed(file)
        case FileType.ZIP:
            return _split_zip(file)
        case FileType.PARQUET:
            return formats.named("parquet").split(file.rewound(), file.options)
        case FileType.ARROW:
            return formats.named("arrow").split(file.rewound(), file.options)
        case FileType.FILING:
            return _split_filing(file)
        case FileType.JSON:
            return _split_json(file)
        case FileType.TEXT:
            return _split_text(file)


def _split_compressed(file: _OpenFile) -> Iterator[Member | Chunk]:
    with import_module(str(decompressor_for(file.head))).open(file.rewound()) as unpacked:
        yield from _split(_OpenFile(unpacked, unpacked_name(file.name), file.inner_name, file.depth + 1, file.options))


def _split_zip(file: _OpenFile) -> Iterator[Member | Chunk]:
    with zipfile.ZipFile(stream := file.rewound()) as archive:
        if "xl/workbook.xml" in archive.namelist():
            yield from formats.named("workbook").split(stream, file.options)
            return
        members = sorted(((_member_name(i), i) for i in archive.infolist() if not i.is_dir()), key=lambda m: m[0])
        members = [(name, info) for name, info in members if not is_litter(name)]
        # A lone member is read whatever its name.
        others = [name for name, _ in members if suffix_of(name) not in DATA_SUFFIXES and len(members) > 1]
        if others:
            file.options.note(f"passed over members of other kinds: {listing(others, 5)}")
        for name, info in members:
            if not others or suffix_of(name) in DATA_SUFFIXES:
                yield Member(inner_name := f"{file.inner_name}/{name}")
                with archive.open(info) as member:
                    yield from _split(_OpenFile(member, name, inner_name, file.depth + 1, file.options))


def _member_name(info: zipfile.ZipInfo) -> str:
    is_marked_utf8 = info.flag_bits & 0x800
    return info.filename if is_marked_utf8 or info.filename.isascii() else decode(info.filename.encode("cp437"))


def _split_filing(file: _OpenFile) -> Iterator[Chunk]:
    if (whole := file.whole()) is None:
        yield Chunk(REFUSED, too_large(file.options.max_record_bytes).encode(), None, 1)
    else:
        yield Chunk(Dialect("filing", file_stem=Path(file.name).stem), whole, None if file.depth else 0, 1)


def _split_json(file: _OpenFile) -> Iterator[Chunk]:
    text = text_stream(file.head, file.stream, not file.depth, "utf_8")
    spans_lines = formats.named("json_values").spans_lines(text.head)
    return formats.named("json_values" if spans_lines else "jsonl").split(text, file.options)


def _split_text(file: _OpenFile) -> Iterator[Chunk]:
    text = text_stream(file.head, file.stream, not file.depth, None)
    is_table = suffix_of(file.name) in (".csv", ".tsv") or formats.named("delimited").is_table(text.head, file.options)
    return formats.named("delimited" if is_table else "plain").split(text, file.options)
