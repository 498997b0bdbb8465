"""BPE: merge the neighbours of lowest rank, the leftmost first, until none can be merged."""

from ktok.native.tokenizer.layout import FIRST, ID, LAST, MERGED, RANK, SYMBOL, WORD_ROOT, Scratch, Tables
from ktok.native.tokenizer.words import add_token
from ktok.native.trie import NONE, find, first_node, may_have, value_at
from ktok.native.utf8 import size_of

NO_MERGE = 2**31 - 1


def token_of(tables: Tables, root: int, symbol: int) -> int:
    return value_at(tables.trie, first_node(tables.trie, root, symbol))


def look_up_merge(tables: Tables, scratch: Scratch, left: int, end: int) -> None:
    right, scratch.ranks[left] = scratch.after[left], NO_MERGE
    if right < end and may_have(tables.merge_filter, scratch.tokens[left, ID], scratch.tokens[right, ID]):
        row = find(tables.merges, 0, scratch.tokens[left, ID], scratch.tokens[right, ID])
        if row != NONE:
            scratch.ranks[left], scratch.merged[left] = tables.merges[row, RANK], tables.merges[row, MERGED]


def merge(tables: Tables, scratch: Scratch, first: int, end: int) -> int:
    """Merge the tokens from `first` to `end`. Returns their new end."""
    for place in range(first, end):
        scratch.before[place], scratch.after[place] = place - 1, place + 1
        look_up_merge(tables, scratch, place, end)
    while True:
        best = NO_MERGE << 16  # A rank above a place, so that the least is the leftmost of the lowest rank.
        for place in range(first, end):
            candidate = scratch.ranks[place] << 16 | place
            best = candidate if candidate < best else best
        if best >> 16 == NO_MERGE:
            break
        left = best & 0xFFFF
        right = scratch.after[left]
        scratch.tokens[left, ID], scratch.tokens[left, LAST] = scratch.merged[left], scratch.tokens[right, LAST]
        scratch.ranks[right], scratch.after[left] = NO_MERGE, scratch.after[right]
        scratch.before[scratch.after[right]] = left
        look_up_merge(tables, scratch, left, end)
        if left > first:
            look_up_merge(tables, scratch, scratch.before[left], end)
    count, place, tokens = first, first, scratch.tokens
    while place < end:
        count = add_token(scratch, count, tokens[place, ID], tokens[place, FIRST], tokens[place, LAST])
        place = scratch.after[place]
    return count


def encode_word(tables: Tables, scratch: Scratch, first: int, end: int, count: int) -> int:
    """A symbol that is no token is unknown or, if the model has no unknown token, dropped.

    The library counts offsets as if dropped symbols had never been there. So `covered` moves on by the bytes of
    each symbol that is kept, and `spare` is what that leaves of the symbol which it has reached.
    """
    found, covered, spare = count, first - 1, 0
    for place in range(first, end):
        symbol = scratch.symbols[place, SYMBOL]
        token = token_of(tables, WORD_ROOT, symbol)
        token = tables.unknown_id if token == NONE else token
        if token != NONE:
            first_covered = covered if spare else covered + 1
            spare -= size_of(symbol)
            while spare < 0:
                covered += 1
                spare += size_of(scratch.symbols[covered, SYMBOL])
            found = add_token(scratch, found, token, first_covered, covered)
    return merge(tables, scratch, count, found)
