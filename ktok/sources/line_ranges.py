"""Share out a file of lines without reading it: each worker finds the ends of its own range."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO, NamedTuple

from ktok.sources.chunks import Chunk, Dialect, SplitOptions, cut

SEARCHED_AT_ONCE = 1 << 16  # For a line's end.


class ByteRange(NamedTuple):
    """A chunk that lies in its file as it is."""

    dialect: Dialect
    start: int
    end: int

    def reach(self, options: SplitOptions) -> int:
        return self.end

    def chunks(self, stream: IO[bytes], options: SplitOptions) -> Iterator[Chunk]:
        stream.seek(self.start)
        yield Chunk(self.dialect, stream.read(self.end - self.start))


class LineRange(NamedTuple):
    """The lines that start after `start`, up to and at `end`. The first range also has the line at `start`."""

    dialect: Dialect
    start: int
    end: int
    is_first: bool

    def reach(self, options: SplitOptions) -> int:
        """No byte from here on is read. A line that goes on so far is too long."""
        return self.end + max(options.max_record_bytes, 2 * options.chunk_bytes) + 3

    def chunks(self, stream: IO[bytes], options: SplitOptions) -> Iterator[Chunk]:
        roomy = replace(options, chunk_bytes=2 * options.chunk_bytes, leaves_lines_uncut=False)
        return cut(self._blocks(stream, self.reach(options)), self.dialect, roomy, None, first_line=0)

    def _blocks(self, stream: IO[bytes], reach: int) -> Iterator[bytes]:
        stream.seek(self.start)
        data = stream.read(self.end - self.start)
        if not self.is_first:
            if not (after_break := data.find(b"\n") + 1):
                return
            data = data[after_break:]
        yield data
        while more := stream.read(min(SEARCHED_AT_ONCE, max(0, reach - stream.tell()))):
            line, line_feed, _ = more.partition(b"\n")
            yield line + line_feed
            if line_feed:
                return


def line_ranges(dialect: Dialect, offset: int, size: int, chunk_bytes: int) -> Iterator[LineRange]:
    """They end at multiples of the chunk size, so appending to the file changes only its last."""
    start = offset
    while start < size:
        end = min(start - start % chunk_bytes + chunk_bytes, size)
        yield LineRange(dialect, start, end, start == offset)
        start = end
