"""Whether a build may replace what is at its output."""

import re
from pathlib import Path

from ktok.errors import DatasetError, UsageError, listing
from ktok.format import sealing
from ktok.format.names import COLUMNS, GROUPS, INDEX, MANIFEST, SIGNATURES, TOKENIZER, TOP_LEVEL_NAMES

WAY_OUT = "Name another folder with -o, or move what is there."
# What Finder, Explorer and NFS leave in a folder.
_LITTER = re.compile(r"\.DS_Store|\._.+|Thumbs\.db|desktop\.ini|\.nfs[0-9a-f]+")
_INNER_FILE = re.compile(
    rf"[^/]+/(?:{INDEX}|{COLUMNS}|(?:shard|text|tokens)-\d+\.safetensors)"
    rf"|{TOKENIZER}/(?:tokenizer(?:_config)?\.json|reference\.spm)"
    rf"|{SIGNATURES}/[^/]+/\d+\.safetensors"
)


def check_replaceable(output: Path) -> None:
    if not output.exists():
        return
    if not output.is_dir():
        raise UsageError(f"the output {output} is a file. {WAY_OUT}")
    files = (path for path in output.rglob("*") if not path.is_dir() and not _LITTER.fullmatch(path.name))
    present = {path.relative_to(output).as_posix() for path in files}
    if present and (foreign := sorted(present - _own_files(output, present))):
        raise UsageError(f"{output} holds files that ktok did not write: {listing(foreign, 5)}. {WAY_OUT}")


def _own_files(output: Path, present: set[str]) -> set[str]:
    """Where the manifest is damaged or missing, a dataset is known by the names of its files."""
    try:
        document = sealing.read(output)
        return {MANIFEST, *document["files"], *document.get("objects", {}).values()}
    except DatasetError as error:
        has_layout = GROUPS in present and any(name.endswith(f"/{INDEX}") for name in present)
        if isinstance(error, sealing.TooNewError) or not has_layout:
            raise UsageError(
                f"the output {output} is neither empty nor a dataset that this ktok can read, "
                f"so it is left alone. {WAY_OUT}"
            ) from None
    return {name for name in present if name in TOP_LEVEL_NAMES or _INNER_FILE.fullmatch(name)}
