"""What a network file system needs, beyond a local one."""

import os
from contextlib import suppress
from pathlib import Path


def look_again(path: Path, depth: int = 1) -> None:
    """An NFS client remembers for up to a minute what a name led to, or that it led to nothing.

    Opening the folders above it, from the outside in, makes it ask the server whether they have changed.
    """
    for folder in reversed(path.absolute().parents[:depth]):
        with suppress(OSError):
            os.close(os.open(folder, os.O_RDONLY))
