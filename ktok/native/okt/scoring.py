"""A parse as a row of counters, from which its score follows. So extending one takes constant time."""

from typing import Annotated

from ktok.format.tensors import Array
from ktok.native.buffers import Buffer, OutInt32s
from ktok.native.okt.dictionary import FINAL_L, final_of
from ktok.native.okt.layout import DETERMINER, EOMI, EXCLAMATION, JOSA, NOUN, PRE_EOMI, SUFFIX, VERB, VERB_PREFIX
from ktok.native.primitives import as_float32

# Of its last morpheme: the parse that it extends, where it starts, its tag, and the automaton's state after it.
PARENT, LAST_START, LAST_TAG, STATE = range(4)
MORPHEMES, UNKNOWN_NOUNS, UNKNOWN_SYLLABLES, WORDS, DETERMINERS, EXCLAMATIONS, TAG_SUM, TRAITS = range(4, 12)
COUNTERS = 12
Parses = Annotated[Array, Buffer("int32", width=COUNTERS, is_written=True)]
# The bits of TRAITS.
NOT_ALL_NOUNS, STARTS_WITH_ENDING, HAS_HA_VERB, HAS_MISFIT = 1, 2, 4, 8

# Okt's weights.
PER_MORPHEME, PER_UNKNOWN_NOUN, PER_WORD, PER_UNKNOWN_SYLLABLE, PER_RARITY = 0.18, 0.3, 0.3, 0.5, 0.2
PER_DETERMINER, PER_EXCLAMATION = -0.01, 0.01
UNLESS_SINGLE, UNLESS_ALL_NOUNS, UNLESS_NOUN_JOSA, UNLESS_HA_VERB = 0.5, 0.1, 0.6, 0.3
IF_ENDING_FIRST, IF_MISFIT = 0.2, 3.0

HA, HAE, RO, EU = map(ord, "하해로으")
ONLY_AFTER_VOWELS, ONLY_AFTER_FINALS = tuple(map(ord, "는를다")), tuple(map(ord, "은을이"))


def josa_fits(syllables: OutInt32s, start: int, end: int) -> bool:
    """Whether it may follow the syllable before it."""
    final, first, is_single = final_of(syllables[start - 1]), syllables[start], end - start == 1
    if final:
        return not ((first == RO and final != FINAL_L) or (is_single and first in ONLY_AFTER_VOWELS))
    return not (first == EU or (is_single and first in ONLY_AFTER_FINALS))


def traits_after(parses: Parses, parent: int, tag: int, syllables: OutInt32s, start: int, end: int) -> int:
    traits, before, last_tag = parses[parent, TRAITS], parses[parent, MORPHEMES], parses[parent, LAST_TAG]
    if tag == NOUN:
        return traits
    if before == 0 and (tag == SUFFIX or tag == EOMI or tag == JOSA or tag == PRE_EOMI):
        traits |= STARTS_WITH_ENDING
    is_ha_verb = tag == VERB and (syllables[start] == HA or syllables[start] == HAE)
    if before == 1 and is_ha_verb and (last_tag == NOUN or last_tag == VERB_PREFIX):
        traits |= HAS_HA_VERB
    if before > 0 and last_tag == NOUN and tag == JOSA and not josa_fits(syllables, start, end):
        traits |= HAS_MISFIT
    return traits | NOT_ALL_NOUNS


def count_morpheme(parses: Parses, parse: int, parent: int, tag: int, unknown_syllables: int, new_words: int) -> None:
    parses[parse, PARENT], parses[parse, LAST_TAG] = parent, tag
    parses[parse, MORPHEMES] = parses[parent, MORPHEMES] + 1
    parses[parse, UNKNOWN_NOUNS] = parses[parent, UNKNOWN_NOUNS] + (unknown_syllables > 0)
    parses[parse, UNKNOWN_SYLLABLES] = parses[parent, UNKNOWN_SYLLABLES] + unknown_syllables
    parses[parse, WORDS] = parses[parent, WORDS] + new_words
    parses[parse, DETERMINERS] = parses[parent, DETERMINERS] + (tag == DETERMINER)
    parses[parse, EXCLAMATIONS] = parses[parent, EXCLAMATIONS] + (tag == EXCLAMATION)
    parses[parse, TAG_SUM] = parses[parent, TAG_SUM] + tag


def plus(total: float, weight: float, amount: float) -> float:
    return as_float32(total + as_float32(as_float32(weight) * as_float32(amount)))


def score_of(parses: Parses, parse: int, rarity_sum: float) -> float:
    """Lower is better. Rounding settles ties, so the terms are added in Okt's order."""
    morphemes, traits = parses[parse, MORPHEMES], parses[parse, TRAITS]
    is_noun_josa = (
        morphemes == 2 and parses[parse, LAST_TAG] == JOSA and parses[parses[parse, PARENT], LAST_TAG] == NOUN
    )
    total = plus(0.0, PER_MORPHEME, morphemes)
    total = plus(total, PER_UNKNOWN_NOUN, parses[parse, UNKNOWN_NOUNS])
    total = plus(total, PER_WORD, parses[parse, WORDS])
    total = plus(total, PER_UNKNOWN_SYLLABLE, parses[parse, UNKNOWN_SYLLABLES])
    total = plus(total, PER_RARITY, rarity_sum / as_float32(morphemes))
    total = plus(total, UNLESS_SINGLE, morphemes != 1)
    total = plus(total, UNLESS_ALL_NOUNS, traits & NOT_ALL_NOUNS != 0)
    total = plus(total, UNLESS_NOUN_JOSA, not is_noun_josa)
    total = plus(total, PER_DETERMINER, parses[parse, DETERMINERS])
    total = plus(total, PER_EXCLAMATION, parses[parse, EXCLAMATIONS])
    total = plus(total, IF_ENDING_FIRST, traits & STARTS_WITH_ENDING != 0)
    total = plus(total, UNLESS_HA_VERB, traits & HAS_HA_VERB == 0)
    return plus(total, IF_MISFIT, traits & HAS_MISFIT != 0)
