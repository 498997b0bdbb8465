"""The first pass of --build-vocab: count the corpus's words."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from ktok.builder.entry import Entry
from ktok.builder.packing.packer import check_rejects
from ktok.builder.packing.records import Numbering
from ktok.builder.packing.windows import names_of
from ktok.builder.plan import Place
from ktok.builder.settings import Settings
from ktok.errors import UsageError, listing
from ktok.tokenizing.vocabulary import choose_words


def count_vocabulary(entries: Iterable[tuple[Place, Entry]], settings: Settings) -> list[str]:
    counts, rejects = Counter[str](), 0
    numberings: dict[str | None, Numbering] = defaultdict(Numbering)
    seen: set[str] = set()
    for place, entry in entries:
        check_rejects(place, entry, rejects, settings.max_rejects)
        rejects += len(entry.rejects)
        totals = np.zeros(len(entry.words), np.int64)
        for part in entry.parts:
            kind = place.collection or part.kind
            _, kept = numberings[kind or "default"].assign(part)
            for name, texts in part.texts.items():
                seen.update(names := names_of(kind, name))
                if settings.vocab_from in (None, *names):
                    for side in filter(None, (texts, part.first_segments)):
                        totals += np.bincount(side.ids_of(kept), minlength=len(totals))
        counts.update({word: count for word, count in zip(entry.words, totals.tolist()) if count})
    if settings.vocab_from not in (None, *seen):
        raise UsageError(f"--vocab-from names {settings.vocab_from}, but the collections are {listing(sorted(seen))}.")
    return choose_words(counts, settings.min_count, settings.vocab_size)
