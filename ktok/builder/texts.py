"""Strings, or tagged morphemes, to the ids and counts of an entry. Builds and `ktok.encode` share this."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from ktok.analyzers.analysis import count_passed_through, render
from ktok.builder.entry import Texts
from ktok.builder.job import Analyzing
from ktok.tokenizing.reference import Reference
from ktok.tokenizing.sentences import cut_ranks
from ktok.tokenizing.types import INNER_SPACE, Encoder, Resolved

UNKNOWN_WORDS_KEPT = 500


def id_type(vocab_size: int) -> str:
    return "uint16" if vocab_size <= 1 << 16 else "int32"


@dataclass
class TextEncoder:
    encoder: Encoder
    tokenizer: Resolved | None
    analyzing: Analyzing | None
    reference: Callable[[], Reference] | None  # To find sentences: only it says where tokens start.

    def encode(self, by_record: list[list[str]]) -> Texts:
        texts = lined = [text for texts in by_record for text in texts]
        tokenizer, tally = self.tokenizer, {}
        if self.analyzing:
            tally["passed_through"] = sum(map(count_passed_through, texts))
            lined = [render(text, self.analyzing.tags, self.analyzing.keep_tags) for text in texts]
            texts = [text.replace("\n", " ") for text in lined]
            if tokenizer and tokenizer.model_type != "WordLevel":
                texts = [text.replace(INNER_SPACE, " ") for text in texts]
        encoded = self.reference().encode(texts, with_starts=True) if self.reference else self.encoder.encode(texts)
        ranks = None if encoded.starts is None else cut_ranks(lined, encoded.counts, encoded.starts).tobytes()

        patterns = _control_patterns(tuple(tokenizer.control_tokens if tokenizer else ()))
        joined = "\n".join(texts)
        tally["typed_controls"] = sum(len(pattern.findall(joined)) for pattern in patterns)
        tally["dropped_characters"] = encoded.dropped
        dtype = id_type(tokenizer.vocab_size) if tokenizer else "int32"
        return Texts(
            per_record=[len(texts) for texts in by_record],
            counts=encoded.counts.tolist(),
            ids=encoded.ids.astype(dtype).view("uint8").data,
            dtype=dtype,
            cut_ranks=ranks,
            tally=tally,
            unknown_words=commonest(encoded.unknown_words, UNKNOWN_WORDS_KEPT),
        )


def commonest(counts: dict[str, int], most: int) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most])


@cache
def _control_patterns(tokens: tuple[str, ...]) -> list[re.Pattern[str]]:
    """One for each first character, which lets the search skip ahead to it."""
    return [re.compile("|".join(map(re.escape, group))) for _, group in groupby(sorted(tokens), lambda t: t[0])]
