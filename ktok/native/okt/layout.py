"""Okt's tags, and the tables that `ktok.analyzers.native_okt` fills."""

from typing import Annotated, NamedTuple

from ktok.format.tensors import Array
from ktok.native.buffers import Buffer, Bytes, Float32s, Int32s, Int64s
from ktok.native.trie import HashTable

# The tags of the dictionaries. Their numbers are Okt's own, and settle ties.
DICTIONARY_TAGS = (
    *("Noun", "Verb", "Adjective", "Adverb", "Determiner", "Exclamation", "Josa", "Eomi", "PreEomi"),
    *("Conjunction", "Modifier", "VerbPrefix", "Suffix"),
)
NOUN, VERB, ADJECTIVE, ADVERB, DETERMINER, EXCLAMATION, JOSA, EOMI, PRE_EOMI = range(9)
CONJUNCTION, MODIFIER, VERB_PREFIX, SUFFIX = range(9, 13)
# The tags of pieces. A KOREAN one goes on to be parsed, and RAW is what a guard passes through.
PIECE_TAGS = ("Korean", "Foreign", "Number", "KoreanParticle", "Alpha", "Punctuation")
KOREAN, FOREIGN, NUMBER, PARTICLE, ALPHA, PUNCTUATION = range(13, 19)
TAGS = (*DICTIONARY_TAGS, *PIECE_TAGS, "URL", "Email", "ScreenName", "Hashtag", "CashTag", "RAW")
# Pieces that give no morpheme. An UNUSUAL one is a whole word, which the caller must replace by its pieces.
UNUSUAL, LINE_END, TEXT_END = range(-3, 0)

LONGEST_WORD = 100  # In characters. The guards cut a longer run of Hangul.

# A row of the pieces: a range of bytes, and its tag.
START, END, TAG = range(3)
Pieces = Annotated[Array, Buffer("int64", width=3, is_written=True)]

# A row of the words. LISTS has a bit for each dictionary that holds it: those of the tags, and then the names.
LISTS, VERB_STEM, ADJECTIVE_STEM = range(3)
FULL_NAME, GIVEN_NAME, FAMILY_NAME = (1 << bit for bit in range(13, 16))
ANY_TAG = FULL_NAME - 1

# A row of the moves of the tag automaton: the state that it leads to, its tag, and 1 if it starts a word.
TARGET, MOVE_TAG, NEW_WORDS = range(3)


class Tables(NamedTuple):
    trie: HashTable  # To a row of the words.
    words: Annotated[Array, Buffer("int32", width=3)]
    rarities: Float32s  # For each word: 1 less its frequency as a noun.
    moves: Annotated[Array, Buffer("int32", width=3)]
    first_moves: Int32s  # For each state, and then their end. A parse starts in state 0.
    stems: Bytes
    stem_offsets: Int64s


class Options(NamedTuple):
    user_nouns: HashTable  # A trie.
    gives_stems: int
    is_kept: Bytes  # For each tag.
    labels: Bytes  # What follows a morpheme, for each tag.
    label_offsets: Int64s
