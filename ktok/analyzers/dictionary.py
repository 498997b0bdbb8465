"""User dictionaries: one format for every analyzer, with nothing in it ignored."""

import re
import unicodedata

from ktok.analyzers.base import Engine, UserWord
from ktok.errors import KtokError

_LINE = re.compile(r"(?P<word>[^\t]+?)(?:\s*[\t ,]\s*(?P<tag>[A-Za-z][\w-]*)(?:[\t ,]+(?P<score>-?\d+\.?\d*))?)?")


def parse_dictionary(text: str, path: str, engine: type[Engine]) -> tuple[UserWord, ...]:
    """A word on each line, then optionally its tag, then optionally Kiwi's score."""
    assert engine.dictionary_tag
    tags, entries = engine.tags.split(), []
    for number, raw in enumerate(unicodedata.normalize("NFC", text).splitlines(), 1):
        line = raw.strip()
        if not line or line.startswith("#"):
            continue
        match = _LINE.fullmatch(line)
        if match and (match["tag"] or engine.dictionary_tag) in tags:
            word, tag = " ".join(match["word"].split()), match["tag"] or engine.dictionary_tag
            if re.fullmatch(engine.dictionary_entry, f"{word}\t{tag}"):
                entries.append(UserWord(word, tag, float(match["score"] or 0)))
                continue
            cause = f"{engine.__name__} would ignore it: it takes only nouns of Hangul letters, with no spaces"
        else:
            cause = f"write the word, a tab and one of these tags: {' '.join(tags)}"
        raise KtokError(f"{path}, line {number}: {line!r} is not a usable entry; {cause}.")
    if not entries:
        raise KtokError(f"{path}: the user dictionary has no entry. Write one word a line, or drop --user-dict.")
    return tuple(entries)
