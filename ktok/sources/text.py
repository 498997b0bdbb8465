"""Bytes into text, and any text file as a stream of UTF-8."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO

from ktok.errors import BadFileError

BLOCK = 1 << 20  # The first block is what a file is recognized by.


def encoding_of(raw: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(raw, cp_isolation=["utf_8", "cp949", "utf_16"], preemptive_behaviour=False, threshold=1.0).best()
    if match is None:
        line = raw.decode(errors="replace").partition("\ufffd")[0].count("\n")
        raise BadFileError(
            "the file is not UTF-8, CP949 or UTF-16 throughout, and this is its first line that is not "
            "UTF-8. Mend it, or save the file as UTF-8.",
            line,
        )
    return match.encoding


def decode(raw: bytes) -> str:
    return raw.decode(encoding_of(raw)).removeprefix("\ufeff")


@dataclass
class TextStream:
    """UTF-8 with no BOM, in which every line ends with a line feed."""

    head: bytes
    rest: Iterator[bytes]
    offset: int | None  # Where the head lies in the file, if the bytes are the file's own.

    def blocks(self, skip: int = 0) -> Iterator[bytes]:
        return chain(filter(None, [self.head[skip:]]), self.rest)


def text_stream(head: bytes, stream: IO[bytes], is_plain_file: bool, encoding: str | None) -> TextStream:
    if encoding is None:
        # Up to a space or a line's end, and an even count, so that no character is cut in any encoding.
        end = max(head.rfind(b"\n"), head.rfind(b" "), head.rfind(b"\r")) if len(head) == BLOCK else -1
        encoding = encoding_of(head[: end + end % 2] if end > 0 else head)
    rest: Iterator[bytes] = iter(partial(stream.read, BLOCK), b"")
    offset = 0 if is_plain_file else None
    if encoding != "utf_8":
        rest, offset = _transcoded(chain([head], rest), encoding), None
        head = next(rest, b"")
    if head.startswith(codecs.BOM_UTF8):
        head, offset = head[3:], None if offset is None else 3
    if b"\r" in head and head.count(b"\r") > 2 * head.count(b"\n") + head.count(b"\r\n"):
        rest, offset = (block.replace(b"\r", b"\n") for block in rest), None
        head = head.replace(b"\r", b"\n")
    return TextStream(head, rest, offset)


def _transcoded(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    # Bad bytes stay bad, so that the record which holds them is reported with its line.
    errors = "surrogatepass" if encoding == "utf_16" else "surrogateescape"
    for text in codecs.iterdecode(blocks, encoding, errors):
        yield text.encode(errors="surrogatepass")
