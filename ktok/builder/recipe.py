"""What a dataset is made from: its settings, inputs and library versions. And whether that has changed."""

import hashlib
import json
import unicodedata
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import xxhash

from ktok.analyzers import engine_named
from ktok.builder.settings import DECLARATIONS, DEFAULT_TOKENIZER, Settings, flag_of
from ktok.errors import DatasetError, KtokError, UsageError
from ktok.format import manifest
from ktok.sources.inputs import InputFile
from ktok.tokenizing.identity import identify
from ktok.version import __version__

# Raise this when the same chunk and settings would give another cache entry.
ENCODER_REVISION = 1


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    files: dict[str, bytes]  # Of --map, --user-dict and --companies, read once.
    described: dict[str, Any]  # As the manifest has it, with digests in place of paths.
    versions: dict[str, str]

    @classmethod
    def of(cls, settings: Settings) -> "Recipe":
        described = {name: getattr(settings, name) for name, d in DECLARATIONS.items() if d.in_recipe}
        paths = {"user_dict": settings.user_dict, "companies": settings.companies}
        if settings.map:
            paths["map"], function = split_map(settings.map)
        files = {name: _read(name, path) for name, path in paths.items() if path}
        described |= {name: f"sha256:{hashlib.sha256(raw).hexdigest()}" for name, raw in files.items()}
        if settings.map:
            described["map"] += f":{function}"
        if not settings.build_vocab:
            described["tokenizer"] = identify(settings.tokenizer or DEFAULT_TOKENIZER)
        return cls(settings, files, json.loads(json.dumps(described)), library_versions(settings.analyzer))


def split_map(typed: str) -> tuple[str, str]:
    path, _, function = typed.rpartition(":")
    if not path or not function.isidentifier():
        raise UsageError(f"--map is {typed!r}: expected FILE.py:FUNCTION, as in clean.py:mask")
    return path, function


def library_versions(analyzer: str | None) -> dict[str, str]:
    versions = {"ktok": __version__, "encoder": str(ENCODER_REVISION), "unicode": unicodedata.unidata_version}
    for name in (
        "tokenizers",
        "transformers",
        "sentencepiece",
        *(engine_named(analyzer).libraries if analyzer else ()),
    ):
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            raise KtokError(f"a build needs {name}. Install ktok with its dependencies.") from None
    return versions


def describe_input(file: InputFile) -> dict[str, Any]:
    with file.path.open("rb") as stream:
        digest = hashlib.file_digest(stream, xxhash.xxh3_128)
        return {"name": file.name, "collection": file.collection, "bytes": stream.tell(), "xxh3": digest.hexdigest()}


def changes(output: Path, recipe: Recipe, inputs: list[dict[str, Any]]) -> list[str]:
    """Why `output` is not what this build would write. Empty if it is."""
    try:
        old = manifest.read(output)
    except DatasetError as error:
        return [str(error) if (output / manifest.MANIFEST).exists() else f"{output} is not built yet"]
    found = [
        f"{flag_of(name)} changed from {before} to {after}"
        for name, before, after in _differences(old.get("recipe", {}), recipe.described)
    ]
    found += [
        f"{name} changed from version {before} to {after}"
        for name, before, after in _differences(old.get("versions", {}), recipe.versions)
    ]
    if old.get("inputs") != inputs:
        before, after = ({entry["name"]: entry for entry in side} for side in (old.get("inputs", []), inputs))
        found += [
            f"the input {name} {'is new' if name not in before else 'changed' if name in after else 'is gone'}"
            for name, _, _ in _differences(before, after)
        ] or ["the inputs are in another order"]
    return found or list(manifest.checksum_faults(output))


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[tuple[str, str, str]]:
    def spell(value: Any) -> str:
        if isinstance(value, dict) and value:
            return " ".join(f"{name}={item}" if name else str(item) for name, item in value.items())
        return "its default" if value in (None, {}, []) else json.dumps(value, ensure_ascii=False)

    return [(n, spell(old.get(n)), spell(new.get(n))) for n in old | new if old.get(n) != new.get(n)]


def _read(name: str, path: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise UsageError(f"{flag_of(name)} {path}: {error.strerror}. Check the path.") from None
