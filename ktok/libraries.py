"""The versions of installed libraries, which decide results and so go into recipes and cache keys."""

from functools import cache


@cache
def library_versions(*names: str) -> tuple[tuple[str, str | None], ...]:
    """Each name with its version, or with None if it is not installed. Nothing of a library is imported."""
    from importlib.metadata import distributions

    return tuple((name, next((found.version for found in distributions(name=name)), None)) for name in names)
