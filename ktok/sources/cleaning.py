"""HTML left in text fields, and the user's own `--map` function."""

import os
import re
import sys
import traceback
import types
from collections.abc import Callable
from typing import Any

from ktok.errors import KtokError, UsageError
from ktok.sources.markup import unescape

# Only HTML's own names count, so that `<당기말>` and `<PF 사업>` stay.
_BLOCKS = "p|br|div|li|ul|ol|tr|table|h[1-6]|hr|blockquote|figure|figcaption|article|section|pre|dl|dt|dd"
_INLINE = "a|b|i|u|s|em|strong|span|font|sup|sub|img|mark|small|center|tbody|thead|html|body|iframe"
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>]+)|\s+(?:nowrap|hidden|allowfullscreen))*\s*/?>"""
_HTML = re.compile(
    rf"<(script|style)\b.*?</\1\s*>|<!--.*?-->|</?(?:({_BLOCKS})|(td|th)|{_INLINE}){_ATTRIBUTES}",
    re.IGNORECASE | re.DOTALL,
)
_HTML_SIGN = re.compile(r"</(?:b|p|a|i|em|strong|span|div|td)>|<br ?/?>|&(?:quot|amp|lt|gt|nbsp|apos|#\d+);", re.I)

Row = dict[str, Any]


def strip_html(text: str) -> str:
    return unescape(_HTML.sub(lambda tag: "\n" if tag[2] else " " if tag[3] else "", text))


def has_html(text: str) -> bool:
    return ("<" in text or "&" in text) and _HTML_SIGN.search(text) is not None


def load_function(source: bytes, path: str, name: str) -> Callable[[Row], Row | None]:
    """From the bytes that the recipe was made of, whatever the file holds by now."""
    module = sys.modules["ktok_map"] = types.ModuleType("ktok_map")
    module.__file__ = path
    sys.path.append(os.path.dirname(os.path.abspath(path)))  # So that it can import its neighbours.
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except Exception as error:
        raise UsageError(f"--map: {path} cannot be loaded: {_describe(error, path)}") from None
    function = getattr(module, name, None)
    if not callable(function):
        raise UsageError(f"--map: {path} has no function {name}. Give it as FILE.py:FUNCTION.")

    def mapped(row: Row) -> Row | None:
        try:
            result = function(row)
        except (Exception, SystemExit) as error:
            raise KtokError(f"--map {name} raised {_describe(error, path)}") from None
        if result is not None and not isinstance(result, dict):
            raise KtokError(f"--map {name} returned {type(result).__name__}. Return a dict, or None to drop it.")
        return result

    return mapped


def _describe(error: BaseException, path: str) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    return f"{type(error).__name__}: {error}" + (f" (at {path}, line {lines[-1]})" if lines else "")
