from ktok.analyzers.base import BEYOND_16_BITS, STUTTER, EngineOptions, Morpheme
from ktok.analyzers.jvm import JavaEngine


class Hannanum(JavaEngine):
    tags = "N P M I J E X S F"
    cannot_take = f"{BEYOND_16_BITS}|{STUTTER}"
    longest_hangul = 30
    longest_word = 60
    longest_line = 600
    chunk_bytes = 256 << 10

    def _load(self, options: EngineOptions) -> None:
        self.recover()

    def _analyze(self, text: str) -> list[Morpheme]:
        return self._hannanum.pos(text)

    def recover(self) -> None:
        from konlpy import tag

        self._hannanum = tag.Hannanum()


ENGINE = Hannanum
