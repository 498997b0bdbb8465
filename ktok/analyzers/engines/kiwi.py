from ktok.analyzers.base import SEJONG_TAGS, Engine, EngineOptions, Morpheme


class Kiwi(Engine):
    libraries = ("kiwipiepy", "kiwipiepy-model")
    extra = "kiwi"
    tags = (
        f"{SEJONG_TAGS} XSM SP SS SSO SSC SO SW SB UN W_URL W_EMAIL W_HASHTAG W_MENTION W_SERIAL W_EMOJI "
        "Z_CODA Z_SIOT VV-R VV-I VA-R VA-I VX-R VX-I XSA-R XSA-I USER0 USER1 USER2 USER3 USER4"
    )
    dictionary_tag = "NNP"

    def __init__(self, options: EngineOptions) -> None:
        import kiwipiepy

        self._kiwi = kiwipiepy.Kiwi(num_workers=1)
        for entry in options.dictionary:
            self._kiwi.add_user_word(*entry)

    def analyze(self, text: str) -> list[Morpheme]:
        return [(token.form, token.tag) for token in self._kiwi.tokenize(text)]


ENGINE = Kiwi
