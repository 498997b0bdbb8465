"""Analyses of words or lines, shared among workers and kept between builds."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PAGE_CACHE_KILOBYTES = 16_000
BUSY_SECONDS = 10


class Memo:
    """Only ever saves time: a row that fails its checksum is a miss, and so is a database that fails."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None

    def get(self, units: list[str]) -> dict[str, str]:
        found = {}
        with self._forgiving():
            query = f"SELECT unit, tagged, crc FROM memo WHERE unit IN ({','.join('?' * len(units))})"
            for unit, tagged, crc in self._connect().execute(query, [unit.encode() for unit in units]):
                if isinstance(unit, bytes) and isinstance(tagged, bytes) and zlib.crc32(unit + tagged) == crc:
                    found[unit.decode()] = tagged.decode()
        return found

    def put(self, analyses: dict[str, str]) -> None:
        pairs = ((unit.encode(), tagged.encode()) for unit, tagged in analyses.items())
        rows = [(unit, tagged, zlib.crc32(unit + tagged)) for unit, tagged in pairs]
        with self._forgiving(), self._connect() as connection:
            connection.executemany("INSERT OR REPLACE INTO memo VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self._path, timeout=BUSY_SECONDS)
            # No write-ahead log, which needs memory that a cluster cannot share, and no care for crashes.
            connection.executescript(
                f"PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -{PAGE_CACHE_KILOBYTES};"
                "CREATE TABLE IF NOT EXISTS memo (unit BLOB UNIQUE, tagged BLOB, crc INTEGER)"
            )
            self._path.touch()
            self._connection = connection
        return self._connection

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            self._connection = None
            if getattr(error, "sqlite_errorcode", None) not in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL):
                self._path.unlink(missing_ok=True)
