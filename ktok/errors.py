"""The errors that ktok raises. Each message names the place, the cause and the way forward."""

from collections.abc import Iterable

CHANGED = "the file changed during the build. Run the build again once it is complete."
SHARED_DISK = "The inputs and $KTOK_CACHE must be URLs, or on a file system that every worker has at the same path."


class KtokError(Exception):
    """Bad data, a failed build or a failed check."""

    exit_code = 1


class UsageError(KtokError, ValueError):
    """A wrong call: the settings cannot work, whatever the data."""

    exit_code = 2


class DatasetError(KtokError):
    """A dataset is missing, damaged, too new, or was replaced while it was open."""


class BadFileError(KtokError):
    """Work on a chunk cannot go on. The builder adds the file's name to the message."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line  # Counted from the start of the chunk at fault.


def listing(names: Iterable[object], most: int = 20) -> str:
    """Names for a message, cut short where there are many."""
    shown = [text if len(text := str(name)) <= 60 else text[:57] + "..." for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more or "none"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def install_extra(extra: str) -> str:
    return f"Install it with: pip install 'ktok[{extra}]' (in a clone: pip install '.[{extra}]')"
