"""A run of Hangul to its morphemes, by Okt's beam search.

Invariant: the beam at each place holds the best parses that end there, best first. Of two with the same score and
the same sum of tags, the one that was made first stays ahead, so candidates are made in Okt's order.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ktok.format.tensors import Array
from ktok.native.buffers import Buffer, OutFloat32s, OutInt32s, Text
from ktok.native.okt.dictionary import is_name_or_numeral, lists_of, look_up
from ktok.native.okt.layout import (
    ADJECTIVE,
    ADJECTIVE_STEM,
    ANY_TAG,
    EOMI,
    LONGEST_WORD,
    MOVE_TAG,
    NEW_WORDS,
    NOUN,
    PRE_EOMI,
    TARGET,
    VERB,
    VERB_STEM,
    Options,
    Tables,
)
from ktok.native.okt.scoring import (
    COUNTERS,
    LAST_START,
    LAST_TAG,
    MORPHEMES,
    PARENT,
    STATE,
    TAG_SUM,
    TRAITS,
    WORDS,
    Parses,
    count_morpheme,
    score_of,
    traits_after,
)
from ktok.native.primitives import as_float32, lowest_bit
from ktok.native.trie import NONE
from ktok.native.utf8 import SYLLABLE_BYTES, character_at

BEAM = 5
LONGEST_MORPHEME = 8
EMPTY_PARSE = 0
# A morpheme is one number: 1 more than its stem's number or else 0, its count of syllables, and its tag.
STEM_SHIFT, SIZE_SHIFT, SIZE_MASK, TAG_MASK = 11, 4, 127, 15


class Scratch(NamedTuple):
    syllables: OutInt32s
    parses: Parses
    rarity_sums: OutFloat32s  # By parse.
    scores: OutFloat32s
    # For each place, the numbers of its parses. They are followed by a spare one, in which a candidate is made.
    beams: Annotated[Array, Buffer("int32", width=BEAM + 1, is_written=True)]
    beam_sizes: OutInt32s
    path: OutInt32s  # The best parse and all that it extends, in order.
    morphemes: OutInt32s


def new_scratch() -> Scratch:
    places = LONGEST_WORD + 1
    syllables, beam_sizes, path, morphemes = np.zeros((4, places), np.int32)
    beams = np.arange(places * (BEAM + 1), dtype=np.int32).reshape(places, -1)
    parses = np.zeros((beams.size, COUNTERS), np.int32)
    rarity_sums, scores = np.zeros((2, beams.size), np.float32)
    beam_sizes[0], parses[EMPTY_PARSE, WORDS] = 1, 1
    return Scratch(syllables, parses, rarity_sums, scores, beams, beam_sizes, path, morphemes)


def is_better(scratch: Scratch, parse: int, other: int) -> bool:
    if scratch.scores[parse] != scratch.scores[other]:
        return scratch.scores[parse] < scratch.scores[other]
    return scratch.parses[parse, TAG_SUM] < scratch.parses[other, TAG_SUM]


def rank_candidate(scratch: Scratch, end: int) -> None:
    """Move the spare parse up to its rank. In a full beam the worst then becomes the spare."""
    beams, rank = scratch.beams, scratch.beam_sizes[end]
    candidate, scratch.beam_sizes[end] = beams[end, rank], min(rank + 1, BEAM)
    while rank > 0 and is_better(scratch, candidate, beams[end, rank - 1]):
        beams[end, rank], rank = beams[end, rank - 1], rank - 1
    beams[end, rank] = candidate


def lists_with_user_nouns(tables: Tables, options: Options, scratch: Scratch, start: int, end: int, word: int) -> int:
    is_users = look_up(options.user_nouns, scratch.syllables, start, end) != NONE
    return lists_of(tables, word) | 1 << NOUN if is_users else lists_of(tables, word)


def extend_beam(tables: Tables, options: Options, scratch: Scratch, start: int, end: int) -> None:
    """Offer each parse that ends at `start` with one more morpheme, up to `end`. Any stretch may be a noun."""
    syllables, parses, moves = scratch.syllables, scratch.parses, tables.moves
    word = look_up(tables.trie, syllables, start, end)
    lists = lists_with_user_nouns(tables, options, scratch, start, end, word)
    is_known_noun = lists & 1 << NOUN != 0 or is_name_or_numeral(tables, syllables, start, end, lists)
    noun_rarity, possible_tags = 1.0 if word == NONE else tables.rarities[word], lists | 1 << NOUN
    for rank in range(scratch.beam_sizes[start]):
        parent = scratch.beams[start, rank]
        state = parses[parent, STATE]
        for move in range(tables.first_moves[state], tables.first_moves[state + 1]):
            tag = moves[move, MOVE_TAG]
            if not possible_tags >> tag & 1:
                continue
            parse = scratch.beams[end, scratch.beam_sizes[end]]
            unknown_syllables = 0 if tag != NOUN or is_known_noun else end - start
            count_morpheme(parses, parse, parent, tag, unknown_syllables, moves[move, NEW_WORDS])
            parses[parse, LAST_START], parses[parse, STATE] = start, moves[move, TARGET]
            parses[parse, TRAITS] = traits_after(parses, parent, tag, syllables, start, end)
            rarity_sum = as_float32(scratch.rarity_sums[parent] + (noun_rarity if tag == NOUN else 1.0))
            scratch.rarity_sums[parse], scratch.scores[parse] = rarity_sum, score_of(parses, parse, rarity_sum)
            rank_candidate(scratch, end)


def morpheme(tables: Tables, scratch: Scratch, start: int, end: int, tag: int) -> int:
    stem = NONE
    if tag == VERB or tag == ADJECTIVE:
        word = look_up(tables.trie, scratch.syllables, start, end)
        stem = tables.words[word, VERB_STEM if tag == VERB else ADJECTIVE_STEM]
    return (stem + 1) << STEM_SHIFT | (end - start) << SIZE_SHIFT | tag


def read_best_parse(tables: Tables, scratch: Scratch, size: int) -> int:
    """Neighbouring nouns of one syllable join, and an ending joins the verb or adjective before it."""
    parses, parse = scratch.parses, scratch.beams[size, 0]
    steps = parses[parse, MORPHEMES]
    for step in range(steps - 1, -1, -1):
        scratch.path[step], parse = parse, parses[parse, PARENT]
    count, takes_short_noun, takes_ending = 0, False, False
    for step in range(steps):
        start, tag = parses[scratch.path[step], LAST_START], parses[scratch.path[step], LAST_TAG]
        end = parses[scratch.path[step + 1], LAST_START] if step + 1 < steps else size
        is_short_noun = tag == NOUN and end - start == 1
        if (takes_short_noun and is_short_noun) or (takes_ending and (tag == EOMI or tag == PRE_EOMI)):
            scratch.morphemes[count - 1] += (end - start) << SIZE_SHIFT
        else:
            scratch.morphemes[count], count = morpheme(tables, scratch, start, end, tag), count + 1
            takes_short_noun, takes_ending = is_short_noun, tag == VERB or tag == ADJECTIVE
    return count


def parse_run(tables: Tables, options: Options, text: Text, start: int, end: int, scratch: Scratch) -> int:
    """Put the morphemes of at most LONGEST_WORD syllables into the scratch. Returns their number."""
    size = (end - start) // SYLLABLE_BYTES
    for place in range(size):
        scratch.syllables[place], start = character_at(text, start)
    word = look_up(tables.trie, scratch.syllables, 0, size)
    tags = lists_with_user_nouns(tables, options, scratch, 0, size, word) & ANY_TAG
    if tags:
        scratch.morphemes[0] = morpheme(tables, scratch, 0, size, lowest_bit(tags))
        return 1
    for last in range(1, size + 1):
        scratch.beam_sizes[last] = 0
        for first in range(last - 1, max(0, last - LONGEST_MORPHEME) - 1, -1):
            extend_beam(tables, options, scratch, first, last)
    return read_best_parse(tables, scratch, size)
