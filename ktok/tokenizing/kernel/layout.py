"""The layout of the tables that `tables` fills and `source` reads."""

# characters[code point] = value << VALUE_SHIFT | flags | role
TABLE_SIZE = 0x20000
VALUE_SHIFT = 8
ROLE_MASK = 7
STARTS_ADDED = 8
LOST = 16

# Roles of a normalized symbol, whose code point is the value.
PART = 0  # Continues a word.
BREAK = 1  # Ends a word and vanishes, like a space under WordPiece.
ALONE = 2  # A word by itself, like punctuation under WordPiece.
MARK = 3  # Starts a word and is part of it, like a space under SentencePiece's conventions.
# Roles of other characters.
SEVERAL = 4  # Gives any other number of symbols: expansions[value] holds the count, and they follow.
HARD = 5  # Depends on its neighbours, so the reference encodes its run.
HARD_TEXT = 6  # Reaches past a space, so the reference encodes the whole text.

# A run is a space and what follows, up to the next space or added token.
LONGEST_RUN = 1024
LONGEST_EXPANSION = 8
SCRATCH = LONGEST_RUN * LONGEST_EXPANSION + 2

# A row of the trie is a node. The first rows are the roots' children, indexed by code point; the rest is
# a hash table by parent and code point. CHILDREN has a bit for each child's code point modulo 31.
PARENT, CHARACTER, TOKEN, CHILDREN = range(4)
WORD_ROOT, CONTINUATION_ROOT, ADDED_ROOT = range(3)
DIRECT = 0x10000
FIRST_HASHED = 3 * DIRECT
NONE = -1
TEXT_TO_REFERENCE = -2  # As the TOKEN of an added token that swallows spaces or needs word boundaries.

# A row of the merges, a hash table by the pair.
LEFT, RIGHT, MERGED, RANK = range(4)

MODEL_TYPES = ("WordPiece", "BPE", "Unigram")  # Each has a kernel.
# options[...]
IS_SENTENCEPIECE, UNKNOWN_ID, PREFIX, LONGEST_WORD = range(4)
# totals[...]
WRITTEN, HOLES, UNKNOWN_SIZE, DROPPED = range(4)
# A row of the holes: what the reference must encode, and where its ids go.
HOLE_TEXT, HOLE_PLACE, HOLE_START, HOLE_END = range(4)
WORD_END = 0x10FFFF  # Parts the unknown words.


def slot_of(first: int, second: int, mask: int) -> int:
    return ((first * 0x9E3779B1 + second * 0x85EBCA77) >> 13) & mask
