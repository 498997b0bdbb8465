"""Turn a Java regular expression into one for Python that matches the same.

The two differ most in classes: Java nests them, and has its own version of Unicode. So the JVM is asked which
characters each class holds, and they are spelled out.
"""

import re
from collections.abc import Callable, Iterable, Iterator

_TOKEN = re.compile(r"\(\?<=https\?://\)|\\p\{\w+\}|\\.|\)\*\+|.", re.DOTALL)
# Python's look-behind has a fixed width.
_AFTER_SCHEME = {"(?<=https?://)": "(?:(?<=http://)|(?<=https://))"}


def translate(pattern: str, members_of: Callable[[str], Iterable[range]]) -> str:
    """`members_of` gives a class's code points. Compile the result with the pattern's flags and `re.ASCII`."""
    parts: list[str] = []
    open_groups: list[int] = []
    for token in _with_whole_classes(_TOKEN.findall(pattern)):
        if token.startswith(("[", "\\p", "\\s")):
            token = "[" + "".join(f"{re.escape(chr(r[0]))}-{re.escape(chr(r[-1]))}" for r in members_of(token)) + "]"
        elif token == "(":
            open_groups.append(len(parts))
        elif token == ")":
            open_groups.pop()
        elif token == ")*+":  # Before 3.11.5, Python gets a possessive group wrong, and an atomic one right.
            parts[open_groups.pop()], token = "(?>(", ")*)"
        parts.append(_AFTER_SCHEME.get(token, token))
    return "".join(parts)


def _with_whole_classes(tokens: list[str]) -> Iterator[str]:
    depth, held = 0, ""
    for token in tokens:
        depth += {"[": 1, "]": -1}.get(token, 0)
        held += token
        if not depth:
            yield held
            held = ""
