"""Look up stretches of a run of syllables, and tell which of those outside the dictionary still count as known."""

from ktok.native.buffers import OutInt32s
from ktok.native.okt.layout import FAMILY_NAME, FULL_NAME, GIVEN_NAME, LISTS, Tables
from ktok.native.trie import NONE, HashTable, first_node, next_node, value_at
from ktok.native.utf8 import FIRST_SYLLABLE

NUMERALS = tuple(map(ord, "일이삼사오육칠팔구천백십해경조억만"))
NUMERAL_UNITS = tuple(map(ord, "원배분초"))
NAME_ENDING = ord("이")

# A syllable's number is (initial * VOWELS + vowel) * FINALS + final. The final 0 is none.
VOWELS, FINALS = 21, 28
_INITIALS, _FINALS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ", " ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ"
VOWEL_I = VOWELS - 1
FINAL_L = _FINALS.index("ㄹ")
# For each initial: the same consonant as a final, or 0 if it cannot be one or is silent.
FINAL_OF_INITIAL = tuple(0 if initial == "ㅇ" else max(0, _FINALS.find(initial)) for initial in _INITIALS)


def final_of(syllable: int) -> int:
    return (syllable - FIRST_SYLLABLE) % FINALS


def look_up(trie: HashTable, syllables: OutInt32s, start: int, end: int) -> int:
    node, place = first_node(trie, 0, syllables[start]), start + 1
    while node != NONE and place < end:
        node, place = next_node(trie, node, syllables[place]), place + 1
    return value_at(trie, node)


def lists_of(tables: Tables, word: int) -> int:
    return 0 if word == NONE else tables.words[word, LISTS]


def is_listed(tables: Tables, syllables: OutInt32s, start: int, end: int, lists: int) -> bool:
    return lists_of(tables, look_up(tables.trie, syllables, start, end)) & lists != 0


def is_family_and_given_name(tables: Tables, syllables: OutInt32s, start: int, end: int) -> bool:
    return (
        3 <= end - start <= 4
        and is_listed(tables, syllables, start, end - 2, FAMILY_NAME)
        and is_listed(tables, syllables, end - 2, end, GIVEN_NAME)
    )


def is_spoken_name(tables: Tables, syllables: OutInt32s, start: int, end: int) -> bool:
    """As 민주니 is for 민준이. The syllables are respelled for the lookup, and then put back."""
    if not 3 <= end - start <= 5:
        return False
    before, last = syllables[end - 2], syllables[end - 1]
    initial, rest = divmod(last - FIRST_SYLLABLE, VOWELS * FINALS)
    if rest != VOWEL_I * FINALS or final_of(before) or not FINAL_OF_INITIAL[initial]:
        return False
    syllables[end - 2], syllables[end - 1] = before + FINAL_OF_INITIAL[initial], NAME_ENDING
    is_name = False
    for name_end in range(end - 1, end + 1):
        is_name |= is_listed(tables, syllables, start, name_end, FULL_NAME | GIVEN_NAME)
        is_name |= is_family_and_given_name(tables, syllables, start, name_end)
    syllables[end - 2], syllables[end - 1] = before, last
    return is_name


def is_numeral(syllables: OutInt32s, start: int, end: int) -> bool:
    for place in range(start, end):
        if not (syllables[place] in NUMERALS or (place == end - 1 and syllables[place] in NUMERAL_UNITS)):
            return False
    return True


def is_name_or_numeral(tables: Tables, syllables: OutInt32s, start: int, end: int, lists: int) -> bool:
    """`lists` are those of the whole stretch."""
    return (
        lists & (FULL_NAME | GIVEN_NAME) != 0
        or is_numeral(syllables, start, end)
        or is_family_and_given_name(tables, syllables, start, end)
        or is_spoken_name(tables, syllables, start, end)
    )
