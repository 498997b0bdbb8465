from ktok.analyzers.base import Morpheme, Options
from ktok.analyzers.jvm import JavaEngine


class Okt(JavaEngine):
    tags = (
        "Noun Verb Adjective Adverb Determiner Exclamation Josa Eomi PreEomi Conjunction Modifier VerbPrefix "
        "Suffix Unknown Foreign Number KoreanParticle Alpha Punctuation Hashtag ScreenName Email URL CashTag"
    )
    can_stem = True
    dictionary_tag = "Noun"
    dictionary_entry = r"[가-힣]+\tNoun"
    per_word = True
    keeps_spelling = True

    def _load(self, options: Options) -> None:
        import jpype
        from konlpy import tag

        self._tokenize = tag.Okt().jki.tokenize
        self._join = jpype.JClass("java.lang.String").join
        boolean = jpype.JClass("java.lang.Boolean")
        self._normalize, self._stem = boolean(False), boolean(options.stem)
        if options.dictionary:
            nouns = jpype.JClass("java.util.ArrayList")([entry.word for entry in options.dictionary])
            jpype.JClass("org.openkoreantext.processor.OpenKoreanTextProcessorJava").addNounsToDictionary(nouns)

    def _analyze(self, text: str) -> list[Morpheme]:
        # Joined in Java, so that the result crosses the bridge as one string.
        tagged = self._join("\n", self._tokenize(text, self._normalize, self._stem))
        return [token.rpartition("/")[::2] for token in tagged.split("\n") if token]


ENGINE = Okt
