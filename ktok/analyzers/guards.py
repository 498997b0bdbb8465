"""Fixed rules that keep an analyzer's input within what it survives, and keep what it drops.

They look at the text alone, so a result never depends on load or on what was analyzed before.
"""

import re
import unicodedata
from collections.abc import Iterator

from ktok.analyzers.base import Engine, Morpheme

PASSED_THROUGH = "RAW"  # The tag of text that is kept as it is.

_CONTROLS = "[\x00-\x1f\x7f-\x9f]+"
_SENTENCE_END = re.compile(r".*[가-힣][.?!](?= )")


class _Lasting(dict[int, str]):
    """For `str.translate`: what any correct analysis keeps of a character.

    That is letters, digits, and the initial consonants that no contraction or irregular stem changes
    (치 is 하 + 지, and 불러 is 부르 + 어).
    """

    def __missing__(self, code_point: int) -> str:
        parts = unicodedata.normalize("NFKD", chr(code_point)).casefold()
        return self.setdefault(code_point, "".join(re.findall(r"[ᄀ-ᄄᄆ-ᄊᄌᄍᄑ]|[^\W_\u1100-\u11ff]", parts)))


_LASTING = _Lasting()


def lines_of(text: str) -> list[list[str]]:
    """The words of each line that has any. Every kind of line break and space counts."""
    return [words for line in text.splitlines() if (words := line.split())]


class GuardedEngine:
    def __init__(self, engine: Engine, respells: bool) -> None:
        self._engine = engine
        self._keeps_spelling = engine.keeps_spelling and not respells
        self._stems = respells
        self._cannot_take = re.compile(f"{_CONTROLS}|{engine.cannot_take}")
        self._long_runs = [
            re.compile(f"{letter}{{{longest}}}(?={letter})")
            for letter, longest in (("[가-힣ㄱ-ㆎ]", engine.longest_hangul), ("[^ ]", engine.longest_word))
        ]

    def analyze(self, line: str) -> list[Morpheme]:
        morphemes, start = [], 0
        for match in self._cannot_take.finditer(line):
            morphemes += self._analyze_pieces(line[start : match.start()])
            morphemes.append((match[0], PASSED_THROUGH))
            start = match.end()
        return morphemes + self._analyze_pieces(line[start:])

    def _analyze_pieces(self, text: str) -> list[Morpheme]:
        return [morpheme for piece in self._pieces(text.strip()) if piece for morpheme in self._keep_all(piece)]

    def _pieces(self, text: str) -> Iterator[str]:
        line = self._engine.longest_line
        if len(text) > self._engine.longest_hangul:
            for long_run in self._long_runs:
                text = long_run.sub(r"\g<0> ", text)
        start = 0
        while len(text) - start > line:
            sentence = _SENTENCE_END.match(text, start, start + line + 1)
            end = sentence.end() if sentence else text.rindex(" ", start, start + line + 1)
            yield text[start:end]
            start = end + 1
        yield text[start:]

    def _keep_all(self, text: str) -> list[Morpheme]:
        """Halve a piece that loses text, down to the word at fault, and pass that through."""
        morphemes = _without_blanks(self._engine.analyze(text))
        if self._keeps(text, morphemes):
            return morphemes
        if not morphemes:
            self._engine.recover()
        words = text.split(" ")
        if len(words) == 1:
            return [(text, PASSED_THROUGH)]
        half = len(words) // 2
        return self._keep_all(" ".join(words[:half])) + self._keep_all(" ".join(words[half:]))

    def _keeps(self, text: str, morphemes: list[Morpheme]) -> bool:
        output = "".join([form for form, _ in morphemes])
        if self._keeps_spelling or not output:
            return text.replace(" ", "") == output.replace(" ", "")
        before, after = text.translate(_LASTING), output.translate(_LASTING)
        missing = "".join([letter * (before.count(letter) - after.count(letter)) for letter in set(before)])
        # Stems shed their endings, and now and then an analysis respells a single consonant.
        return all("ᄀ" <= letter <= "ᄒ" for letter in missing) and (len(missing) <= 1 or self._stems)


def _without_blanks(morphemes: list[Morpheme]) -> list[Morpheme]:
    return [morpheme for morpheme in morphemes if morpheme[0].strip()]
