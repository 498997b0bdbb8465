"""HTML left in text fields."""

import re

from ktok.sources.markup import unescape

# Only HTML's own names count, so that `<당기말>` and `<PF 사업>` stay.
_BLOCKS = "p|br|div|li|ul|ol|tr|table|h[1-6]|hr|blockquote|figure|figcaption|article|section|pre|dl|dt|dd"
_INLINE = "a|b|i|u|s|em|strong|span|font|sup|sub|img|mark|small|center|tbody|thead|html|body|iframe"
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>]+)|\s+(?:nowrap|hidden|allowfullscreen))*\s*/?>"""
_HTML = re.compile(
    rf"<(script|style)\b.*?</\1\s*>|<!--.*?-->|</?(?:(?P<block>{_BLOCKS})|(?P<cell>td|th)|{_INLINE}){_ATTRIBUTES}",
    re.IGNORECASE | re.DOTALL,
)
HTML_SIGN = re.compile(rb"</(?:b|p|a|i|em|strong|span|div|td)>|<br ?/?>|&(?:quot|amp|lt|gt|nbsp|apos|#\d+);", re.I)


def strip_html(text: str) -> str:
    return unescape(_HTML.sub(_separator, text))


def _separator(tag: re.Match[str]) -> str:
    """What a tag leaves between the words around it."""
    if tag["block"]:
        return "\n"
    return " " if tag["cell"] else ""
