"""From what the user typed to a list of files, in a fixed order."""

import glob
import os
import re
import shutil
import stat
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ktok.errors import UsageError, listing
from ktok.format.names import COLLECTION_NAME, MANIFEST, collection_name_fault
from ktok.sources.objects import RecordSource

PACKED_SUFFIXES = (".gz", ".xz", ".zst", ".zstd", ".bz2")
DATA_SUFFIXES = (
    *(".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".parquet"),
    *(".xml", ".html", ".htm", ".zip"),
)
STANDARD_INPUT = "-"


@dataclass(frozen=True)
class InputFile:
    path: Path
    shown: str  # As typed, for messages.
    name: str  # Free of the folder that it is in, for the dataset.
    collection: str | None
    is_copy: bool = False  # Of a pipe or of records in memory, in a place that only this machine may see.
    in_memory: RecordSource | None = None

    @property
    def is_stream(self) -> bool:
        return bool(self.in_memory) or self.shown == STANDARD_INPUT or not stat.S_ISREG(self.path.stat().st_mode)


def unpacked_name(name: str) -> str:
    stem, suffix = os.path.splitext(name)
    return stem if suffix.lower() in PACKED_SUFFIXES else name


def suffix_of(name: str) -> str:
    return os.path.splitext(unpacked_name(name))[1].lower()


def is_litter(name: str) -> bool:
    """Hidden files, and those that Excel and macOS leave about."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part not in (".", "..") for part in name.split("/"))


def split_name(typed: str) -> tuple[str | None, str]:
    named = re.fullmatch(r"([^=]+)=(.+)", typed, re.DOTALL)
    if not named or os.path.exists(typed) or glob.glob(typed):
        return None, os.path.expanduser(typed)
    path = os.path.expanduser(named[2])
    if not COLLECTION_NAME.fullmatch(named[1]) and not os.path.exists(path):
        return None, typed
    name = unicodedata.normalize("NFC", named[1])
    if fault := collection_name_fault(name):
        raise UsageError(f"{typed}: {fault}")
    return name, path


def default_output(typed: str | RecordSource) -> Path:
    if isinstance(typed, RecordSource):
        raise UsageError("records in memory give the dataset no name. Pass an output, as in output='corpus.ktok'.")
    path = split_name(typed)[1]
    if path == STANDARD_INPUT:
        return Path("stdin.ktok")
    place = Path(os.path.abspath(path if os.path.exists(path) else _fixed_part(path)))
    return Path(f"{place.name if place.is_dir() else Path(unpacked_name(place.name)).stem}.ktok")


def find_files(inputs: tuple[str | RecordSource, ...], note: Callable[[str], None]) -> list[InputFile]:
    files = [file for typed in inputs for file in _expand(typed, note)]
    uses = Counter((os.path.abspath(file.path), file.collection) for file in files if not file.in_memory)
    if twice := [path for (path, _), count in uses.items() if count > 1]:
        raise UsageError(f"{listing(twice, 3)} is among the inputs twice, which would double its records.")
    # Files of one name get as much of their folders as tells them apart.
    paths: dict[str, set[str]] = {}
    for file in files:
        paths.setdefault(file.name, set()).add(os.path.abspath(file.path))
    roots = {name: os.path.commonpath(list(found)) for name, found in paths.items() if len(found) > 1}
    return [
        replace(file, name=_clean(os.path.relpath(file.path, roots[file.name]))) if file.name in roots else file
        for file in files
    ]


def spooled(file: InputFile, copy: Path) -> InputFile:
    """A pipe can be read only once, and a build reads its input more often, so it is copied to disk."""
    if file.in_memory:
        file.in_memory.write(copy)
        return replace(file, path=copy, is_copy=True, in_memory=None)
    with copy.open("wb") as target:
        if file.shown == STANDARD_INPUT:
            shutil.copyfileobj(sys.stdin.buffer, target)
            return replace(file, path=copy, shown="standard input", is_copy=True)
        with file.path.open("rb") as source:
            shutil.copyfileobj(source, target)
    return replace(file, path=copy, is_copy=True)


def _expand(typed: str | RecordSource, note: Callable[[str], None]) -> Iterator[InputFile]:
    if isinstance(typed, RecordSource):
        yield InputFile(Path(typed.name), typed.name, typed.name, typed.collection, in_memory=typed)
        return
    collection, text = split_name(typed)
    if text == STANDARD_INPUT:
        yield InputFile(Path(text), text, "stdin", collection)
        return
    exists = os.path.exists(text)
    matches = [text] if exists else sorted(glob.glob(text, recursive=True), key=_clean)
    if not matches:
        raise UsageError(f"{text}: no such file or folder. Check the path; it is taken from {Path.cwd()}.")
    base = text if os.path.isdir(text) else os.path.dirname(os.path.abspath(text)) if exists else _fixed_part(text)
    found = [
        path
        for match in matches
        # `**` has already gone into every folder.
        if exists or "**" not in text or not os.path.isdir(match)
        for path in (_walk(match, note) if os.path.isdir(match) else [match])
    ]
    if not found:
        raise UsageError(f"{text} holds no file that ktok reads ({' '.join(DATA_SUFFIXES)}).")
    for path in found:
        yield InputFile(Path(path), path, _clean(os.path.relpath(path, base)), collection)


def _walk(folder: str, note: Callable[[str], None]) -> list[str]:
    def fail(error: OSError) -> None:
        raise error

    found: list[str] = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        is_dataset = MANIFEST in names and "tokenizer" in folders
        folders[:] = [] if is_dataset else [name for name in folders if not is_litter(name)]
        found += [os.path.join(parent, name) for name in names if not is_dataset and not is_litter(name)]
    if others := sorted(os.path.relpath(path, folder) for path in found if suffix_of(path) not in DATA_SUFFIXES):
        note(f"{folder}: passed over files of other kinds: {listing(others, 5)}")
    return sorted((path for path in found if suffix_of(path) in DATA_SUFFIXES), key=_clean)


def _fixed_part(pattern: str) -> str:
    """The folder before a glob's first wildcard."""
    return os.path.dirname(re.split(r"[*?[]", pattern)[0]) or "."


def _clean(name: str) -> str:
    """The same on every system, and always valid text."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
