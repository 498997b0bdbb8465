"""The first pass of --build-vocab: count the corpus's words."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from ktok.builder.packing.selection import Numbering, Rejects, records_by_kind
from ktok.builder.plan import PlacedBatch
from ktok.builder.settings import Settings
from ktok.cache import TOKENS, Cache
from ktok.errors import UsageError, listing
from ktok.format.names import names_of
from ktok.steps.tokenize import load_tokens
from ktok.tokenizing.types import WORD_LEVEL_CONTROLS


def count_vocabulary(batches: Iterable[PlacedBatch], settings: Settings, cache: Cache) -> list[str]:
    """The control tokens, then words from the commonest down, with ties in code point order."""
    counts, rejects = Counter[str](), Rejects(settings.max_rejects)
    numberings: dict[str, Numbering] = defaultdict(Numbering)
    seen: set[str] = set()
    for place, _, batch in batches:
        rejects.admit(place, batch.report)
        kept = np.zeros(len(batch.records), bool)
        for kind, rows, records in records_by_kind(batch):
            kept[rows] = numberings[kind or "default"].assign(records).kept
        names = [names_of(*collection) for collection in batch.collections]
        seen.update(*names)
        is_counted = np.array([settings.vocab_from in (None, *collection) for collection in names], bool)
        texts = is_counted[batch.collection_of_texts()] & kept[batch.texts.record]
        ids = load_tokens(cache.require(TOKENS, batch.tokens_key)).id[texts.repeat(batch.token_counts)]
        for word, count in zip(batch.vocabulary or (), np.bincount(ids).tolist()):
            if count:
                counts[word] += count
    if settings.vocab_from not in (None, *seen):
        raise UsageError(f"--vocab-from names {settings.vocab_from}, but the collections are {listing(sorted(seen))}.")
    words = [word for word, count in counts.items() if count >= settings.min_count and word not in WORD_LEVEL_CONTROLS]
    # Sorting is stable, so the second leaves ties as the first put them.
    return (WORD_LEVEL_CONTROLS + sorted(sorted(words), key=counts.__getitem__, reverse=True))[: settings.vocab_size]
