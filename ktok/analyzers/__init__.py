"""Text to morphemes. Each module of `engines` is one analyzer, and is found by its name."""

import pkgutil
from importlib import import_module

from ktok.analyzers import engines
from ktok.analyzers.base import Engine

NAMES = tuple(sorted(module.name for module in pkgutil.iter_modules(engines.__path__)))


def engine_named(name: str) -> type[Engine]:
    """The class. Its library is imported, and any JVM started, only when it is instantiated."""
    return import_module(f"{engines.__name__}.{name}").ENGINE
