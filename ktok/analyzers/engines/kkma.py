from ktok.analyzers.base import BEYOND_16_BITS, STUTTER, EngineOptions, Morpheme
from ktok.analyzers.jvm import JavaEngine

_JAMO_RUN = "[ㄱ-ㅣ](?:[가-힣]{0,4}[ㄱ-ㅣ]){3,}"


class Kkma(JavaEngine):
    tags = (
        "NNG NNP NNB NNM NR NP VV VA VXV VXA VX VCP VCN MDT MDN MAG MAC IC JKS JKC JKG JKO JKM JKI JKQ JC JX "
        "EPH EPT EPP EFN EFQ EFO EFA EFI EFR ECE ECS ECD ETN ETD XPN XPV XSN XSV XSA XSM XSO XR "
        "SF SP SS SE SO SW OL OH ON UN UV UE EMO"
    )
    # Its time grows exponentially with a run of jamo or of one syllable.
    cannot_take = f"{BEYOND_16_BITS}|{STUTTER}|{_JAMO_RUN}"
    longest_hangul = 24
    longest_word = 60
    longest_line = 600
    chunk_bytes = 64 << 10

    def _load(self, options: EngineOptions) -> None:
        from konlpy import tag

        self._kkma = tag.Kkma()
        self._kkma.pos("사전")  # Its dictionary loads on first use.

    def _analyze(self, text: str) -> list[Morpheme]:
        return self._kkma.pos(text)


ENGINE = Kkma
