"""Tell DART's markup from its text.

Few filings are well-formed: their text has bare `&` and `<`, as in `R&D` and `<당기말>`, and lenient XML
parsers silently lose it. Here a tag counts only if it is spelled like one and is closed. All else is
text, and no DTD or entity is ever read.
"""

import html
import re
from html.entities import html5

from ktok.sources.chunks import BadRecordError

DEEPEST = 500
HTML_VOID = frozenset(("BR", "HR", "IMG", "META", "LINK", "COL", "INPUT", "AREA", "BASE", "WBR"))

OPEN, CLOSE, TEXT = range(3)
Event = tuple[int, str, str]  # The kind, then a tag's name and attributes, or the text.

_ATTRIBUTES = r"""(?:\s++[\w:.-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++))?)*"""
_ATTRIBUTES_WITH_BARE_QUOTES = r'\s++[\w:.-]++="[^<>]*"'
_TOKEN = re.compile(
    rf"<(/?)([A-Za-z][\w:.-]*+)({_ATTRIBUTES}|{_ATTRIBUTES_WITH_BARE_QUOTES})\s*+(/?)>"
    r"|<!\[CDATA\[(.*?)(?:\]\]>|\Z)"
    r"|<!--.{0,9999}?-->|<\?[A-Za-z][^>]{0,999}>|<!(?:DOCTYPE|ENTITY|ELEMENT|ATTLIST)[^>]{0,9999}>",
    re.DOTALL | re.ASCII,
)
_ENTITY = re.compile(r"&(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]*);")


def unescape(text: str) -> str:
    """Only whole, standard entities, and DART's line break."""

    def replace(match: re.Match[str]) -> str:
        if match[1].startswith("#"):
            return html.unescape(match[0])
        return "\n" if match[1] == "cr" else html5.get(f"{match[1]};", match[0])

    return _ENTITY.sub(replace, text) if "&" in text else text


def events(document: str, is_html: bool) -> list[Event]:
    """Balanced events: each OPEN has its CLOSE."""
    closed = {name.upper() for name in set(re.findall(r"</([\w:.-]+)", document, re.ASCII))}
    found: list[Event] = []
    stack: list[tuple[str, int, str]] = []  # A name, its place among the events, and its tag as written.
    place = 0
    for match in _TOKEN.finditer(document):
        if match.start() > place:
            found.append((TEXT, unescape(document[place : match.start()]), ""))
        place = match.end()
        closing, name, attributes, self_closing, literal = match.groups()
        if name is None:
            found += [(TEXT, literal, "")] if literal else []
            continue
        name = name.upper()
        if self_closing or (is_html and name in HTML_VOID) or (name == "BR" and name not in closed):
            found += [(OPEN, name, attributes), (CLOSE, name, "")]
        elif not closing and (name in closed or (is_html and name in ("P", "LI", "TD", "TH", "TR"))):
            if len(stack) == DEEPEST:
                raise BadRecordError(f"the markup is nested more than {DEEPEST} deep, which no filing is.")
            stack.append((name, len(found), match[0]))
            found.append((OPEN, name, attributes))
        elif closing and any(name == open_name for open_name, _, _ in reversed(stack)):
            while (top := stack.pop())[0] != name:
                if is_html or '="' in top[2]:
                    found.append((CLOSE, top[0], ""))
                else:  # Never closed, so it was text, such as <A>.
                    found[top[1]] = (TEXT, top[2], "")
            found.append((CLOSE, name, ""))
        elif not closing and '="' not in attributes:
            found.append((TEXT, match[0], ""))
    return found
