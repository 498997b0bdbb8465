"""manifest.json, and the names of the files that it lists."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ktok.errors import DatasetError, listing

FORMAT_VERSION = 1
KNOWN_FEATURES: frozenset[str] = frozenset()

MANIFEST = "manifest.json"
GROUPS = "groups.json"
REJECTS = "rejects.jsonl"
DUPLICATES = "duplicates.jsonl"
UNMATCHED = "unmatched.jsonl"
USER_DICT = "user-dict.txt"
TOKENIZER = "tokenizer"
TOP_LEVEL_NAMES = (MANIFEST, GROUPS, REJECTS, DUPLICATES, UNMATCHED, USER_DICT, TOKENIZER)
INDEX = "index.safetensors"
COLUMNS = "columns.safetensors"

REBUILD = "Copy the dataset again, or run `ktok build` again."

Manifest = dict[str, Any]

_REQUIRED_KEYS = {"dataset_id": str, "files": dict, "collections": dict, "pad_id": int, "vocab_size": int}


def to_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=1).encode() + b"\n"


def seal(body: Manifest) -> Manifest:
    """Add the format's own keys. The id covers what a reader sees; the checksum covers the rest too."""
    content = {key: body[key] for key in ("files", "collections", "classes", "pad_id", "special_ids")}
    manifest = {
        "format": "ktok",
        "format_version": FORMAT_VERSION,
        "required_features": [],
        "dataset_id": hashlib.sha256(to_json(content)).hexdigest()[:32],
        **body,
    }
    return {**manifest, "checksum": checksum(manifest)}


def checksum(manifest: Manifest) -> str:
    return hashlib.sha256(to_json({k: v for k, v in manifest.items() if k != "checksum"})).hexdigest()


def read(folder: Path) -> Manifest:
    try:
        raw = (folder / MANIFEST).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise DatasetError(f"{folder} is not a ktok dataset: {cause}. Make one with `ktok build`.") from None
    return parse(raw, folder / MANIFEST)


def parse(raw: bytes, path: Path) -> Manifest:
    try:
        manifest = json.loads(raw)
    except ValueError as error:
        raise DatasetError(f"{path} is damaged: {error}. {REBUILD}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != "ktok":
        raise DatasetError(f"{path} is not the manifest of a ktok dataset.")
    version = manifest.get("format_version")
    if version != FORMAT_VERSION:
        raise DatasetError(
            f"{path} has format version {version}, and this ktok reads version {FORMAT_VERSION}. "
            "Upgrade ktok to read a newer format."
        )
    if unknown := sorted(set(manifest.get("required_features", ())) - KNOWN_FEATURES):
        raise DatasetError(f"{path} needs features that this ktok lacks: {listing(unknown)}. Upgrade ktok.")
    for key, kind in _REQUIRED_KEYS.items():
        if not isinstance(manifest.get(key), kind):
            raise DatasetError(f"{path} is damaged: it has no {key}. {REBUILD}")
    for name, entry in manifest["files"].items():
        if name.startswith("/") or ".." in name.split("/") or not {"bytes", "sha256"} <= set(entry):
            raise DatasetError(f"{path} is damaged: its entry for {name} is not valid. {REBUILD}")
    return manifest


def check_sizes(folder: Path, manifest: Manifest) -> None:
    for name, entry in manifest["files"].items():
        path = folder / name
        try:
            size = path.stat().st_size
        except FileNotFoundError:
            raise DatasetError(f"{path} is missing. {REBUILD}") from None
        if size != entry["bytes"]:
            fault = "truncated" if size < entry["bytes"] else "damaged"
            raise DatasetError(f"{path} is {fault}: it has {size:,} of {entry['bytes']:,} bytes. {REBUILD}")


def checksum_faults(folder: Path) -> Iterator[str]:
    found = read(folder)
    path = folder / MANIFEST
    if found.get("checksum") != checksum(found) or path.read_bytes() != to_json(found):
        yield f"{path} does not match its checksum"
        return
    for name, entry in found["files"].items():
        try:
            with (folder / name).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != entry["sha256"]:
                    yield f"{folder / name} does not match its checksum"
        except FileNotFoundError:
            yield f"{folder / name} is missing"
