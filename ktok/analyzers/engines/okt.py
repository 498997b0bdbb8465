import re

from ktok.analyzers.base import EngineOptions, Morpheme
from ktok.analyzers.jvm import JavaEngine

# Okt analyzes each word alone, and within a word each run of Hangul, unless a number's unit takes the
# run's start (3년간) or the word may be an address or a hashtag.
_MAY_BE_LINK = re.compile(r"[@#$＠＃]|://|\.[^\W\d]")
_UNIT = re.compile(r"[가-힣]+|(?:\d[가-힣]*|[^가-힣 ])+")


class Okt(JavaEngine):
    tags = (
        "Noun Verb Adjective Adverb Determiner Exclamation Josa Eomi PreEomi Conjunction Modifier VerbPrefix "
        "Suffix Unknown Foreign Number KoreanParticle Alpha Punctuation Hashtag ScreenName Email URL CashTag"
    )
    can_stem = True
    dictionary_tag = "Noun"
    dictionary_entry = r"[가-힣]+\tNoun"
    keeps_spelling = True
    batch = 128

    @staticmethod
    def units(words: list[str]) -> list[str]:
        if not _MAY_BE_LINK.search(line := " ".join(words)):
            return _UNIT.findall(line)
        return [unit for word in words for unit in ([word] if _MAY_BE_LINK.search(word) else _UNIT.findall(word))]

    def _load(self, options: EngineOptions) -> None:
        import jpype
        from konlpy import tag

        self._tokenize = tag.Okt().jki.tokenize
        self._join = jpype.JClass("java.lang.String").join
        boolean = jpype.JClass("java.lang.Boolean")
        self._normalize, self._stem = boolean(False), boolean(options.stem)
        if options.dictionary:
            nouns = jpype.JClass("java.util.ArrayList")([entry.word for entry in options.dictionary])
            jpype.JClass("org.openkoreantext.processor.OpenKoreanTextProcessorJava").addNounsToDictionary(nouns)

    def analyze_all(self, texts: list[str]) -> list[list[Morpheme]]:
        # One crossing of the bridge for all. Okt returns each line break as a morpheme.
        found: list[list[Morpheme]] = [[]]
        for morpheme in self.analyze("\n".join(texts)):
            if morpheme[0] == "\n":
                found.append([])
            else:
                found[-1].append(morpheme)
        return found

    def _analyze(self, text: str) -> list[Morpheme]:
        tagged = self._join("\t", self._tokenize(text, self._normalize, self._stem))
        return [token.rpartition("/")[::2] for token in tagged.split("\t") if token]


ENGINE = Okt
