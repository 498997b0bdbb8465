"""The `tokenizers` and SentencePiece libraries as encoders. They define what is exact."""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np

from ktok.tokenizing.types import Definition, Encoded

# Bounds the library's per-token objects, which are far larger than the ids.
BATCH_CHARACTERS = 200_000


class Reference(ABC):
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.loses = cache(self._loses)

    def encode(self, texts: list[str], with_starts: bool = False) -> Encoded:
        ids, starts, unknown_words = [], [], Counter[str]()
        for text_ids, text_starts, words in self._encode(texts, with_starts):
            ids.append(np.array(text_ids, np.int32))
            starts += text_starts
            unknown_words.update(words)
        return Encoded(
            np.concatenate([np.empty(0, np.int32), *ids]),
            np.array([len(array) for array in ids], np.int64),
            self._count_dropped(texts),
            unknown_words,
            np.array(starts, np.int64) if with_starts else None,
        )

    @abstractmethod
    def normalize(self, text: str) -> str: ...

    @abstractmethod
    def _encode(self, texts: list[str], with_starts: bool) -> Iterator[tuple[list[int], list[int], list[str]]]:
        """For each text: its ids, where they start if asked, and the words that became unknown."""

    @property
    @abstractmethod
    def _added_tokens(self) -> re.Pattern[str]: ...

    def image(self, character: str) -> str:
        """What the normalizer makes of a character in the middle of a word."""
        return self.normalize(f"0{character}0")[1:-1]

    def _loses(self, character: str) -> bool:
        """Whether the character vanishes with no unknown token to show for it."""
        return not character.isspace() and not self.image(character)

    def _count_dropped(self, texts: list[str]) -> int:
        text = self._added_tokens.sub("", "\n".join(texts))
        return sum(text.count(character) for character in set(text) if self.loses(character))


class TokenizersReference(Reference):
    def __init__(self, definition: Definition) -> None:
        from tokenizers import Tokenizer

        super().__init__(definition)
        self.backend = Tokenizer.from_buffer(definition.model)
        self._model_type = type(self.backend.model).__name__

    @cached_property
    def document(self) -> dict[str, Any]:
        return json.loads(self.backend.to_str())

    def normalize(self, text: str) -> str:
        normalizer = self.backend.normalizer
        return text if normalizer is None else normalizer.normalize_str(text)

    def words(self, normalized: str) -> list[str]:
        splitter = self.backend.pre_tokenizer
        return [normalized] if splitter is None else [w for w, _ in splitter.pre_tokenize_str(normalized)]

    def _encode(self, texts: list[str], with_starts: bool) -> Iterator[tuple[list[int], list[int], list[str]]]:
        unknown_id = self.definition.unknown_id
        needs_offsets = with_starts or unknown_id is not None
        encode = self.backend.encode_batch if needs_offsets else self.backend.encode_batch_fast
        for batch in _batches(texts):
            for text, encoding in zip(batch, encode(batch, add_special_tokens=False)):
                ids, words = encoding.ids, []
                if unknown_id in ids:
                    places = [place for place, token in enumerate(ids) if token == unknown_id]
                    words = self._unknown_words(text, encoding, places)
                yield ids, [start for start, _ in encoding.offsets] if with_starts else [], words

    def _unknown_words(self, text: str, encoding: Any, places: list[int]) -> list[str]:
        if self._model_type == "Unigram":
            tokens = encoding.tokens
            return [tokens[place] for place in places]
        return [self.normalize(text[slice(*encoding.token_to_chars(place))]).strip() for place in places]

    @cached_property
    def _added_tokens(self) -> re.Pattern[str]:
        return any_of(token.content for token in self.backend.get_added_tokens_decoder().values())

    def _loses(self, character: str) -> bool:
        if super()._loses(character):
            return True
        if self._model_type != "BPE" or self.definition.unknown_id is not None or character.isspace():
            return False
        model = self.backend.model
        symbols = "".join(self.words(self.image(character)))
        return not model.byte_fallback and any(model.token_to_id(symbol) is None for symbol in symbols)


class SentencePieceReference(Reference):
    def __init__(self, definition: Definition) -> None:
        from sentencepiece import SentencePieceProcessor

        super().__init__(definition)
        self.processor = SentencePieceProcessor(model_proto=definition.model, num_threads=1)

    def normalize(self, text: str) -> str:
        return self.processor.normalize(text).replace("▁", " ").removeprefix(" ")

    def _encode(self, texts: list[str], with_starts: bool) -> Iterator[tuple[list[int], list[int], list[str]]]:
        controls, unknown_id = self.definition.matched_controls, self.definition.unknown_id
        for text in texts:
            ids, starts, words, position = [], [], [], 0
            for part in filter(None, self._added_tokens.split(text)):
                if part in controls:
                    ids.append(controls[part])
                    starts.append(position)
                else:
                    found = self.processor.encode_as_offset_mapping(part)
                    ids += found["ids"]
                    starts += [position + start for start, _ in found["offsets"]]
                    words += [piece for piece, n in zip(found["pieces"], found["ids"]) if n == unknown_id]
                position += len(part)
            yield ids, starts if with_starts else [], words

    @cached_property
    def _added_tokens(self) -> re.Pattern[str]:
        return any_of(self.definition.matched_controls)


def reference_for(definition: Definition) -> Reference:
    return (SentencePieceReference if definition.is_sentencepiece else TokenizersReference)(definition)


def decode(tokenizer_json: bytes, passages: Iterable[list[int]]) -> list[str]:
    from tokenizers import Tokenizer

    return Tokenizer.from_buffer(tokenizer_json).decode_batch(list(passages), skip_special_tokens=False)


def any_of(tokens: Iterable[str]) -> re.Pattern[str]:
    """Matches the leftmost and then longest token, as the libraries do."""
    longest_first = sorted(tokens, key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")


def _batches(texts: list[str]) -> Iterator[list[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= BATCH_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0
