"""What passes between this room and the builder. Importing it loads no tokenizer library."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Protocol

import msgspec

from ktok.format.tensors import Array

# Stands for a space inside a morpheme, so that a word-level vocabulary keeps the morpheme whole.
INNER_SPACE = "\u00a0"


class Template(msgspec.Struct, frozen=True):
    """The special tokens of `prefix A suffix`, or of `prefix A middle B suffix`."""

    prefix: tuple[int, ...] = ()
    middle: tuple[int, ...] = ()
    suffix: tuple[int, ...] = ()
    token_types: tuple[int, int] = (0, 0)
    middle_of_first_type: int = 0

    @property
    def ids(self) -> tuple[int, ...]:
        return self.prefix + self.middle + self.suffix


class Definition(msgspec.Struct, frozen=True):
    """All that decides a text's ids: a `tokenizers` JSON document or a SentencePiece model."""

    model: bytes
    is_sentencepiece: bool
    unknown_id: int | None
    matched_controls: dict[str, int]


class Resolved(msgspec.Struct, frozen=True):
    """What the builder needs to know of a tokenizer, without loading it."""

    digest: str
    vocab_size: int
    special_ids: dict[str, int]
    unknown_id: int | None
    control_tokens: list[str]
    model_type: str
    templates: dict[str, Template]  # By their text. The tokenizer's own is under "".
    notes: list[str]

    @property
    def pad_id(self) -> int:
        return self.special_ids.get("pad", self.special_ids.get("eos", 0))


@dataclass
class Encoded:
    """The ids of several texts, laid end to end, with no special tokens."""

    ids: Array
    counts: Array
    dropped: int = 0
    unknown_words: Counter[str] = field(default_factory=Counter)
    starts: Array | None = None  # Where each token starts in its text, if that was asked for.


class Encoder(Protocol):
    def encode(self, texts: list[str]) -> Encoded: ...
